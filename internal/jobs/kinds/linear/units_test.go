package linear

import "testing"

func TestUnitsConvertOrAreRefused(t *testing.T) {
	for _, c := range []struct {
		from, to string
		factor   float64 // Zero means that they cannot be converted.
	}{
		{"V", "µV", 1e6}, {"uV", "μV", 1}, {"microvolts", "mV", 1e-3}, {"fT", "T", 1e-15}, {"T/m", "fT/cm", 1e13},
		{"mmHg", "mmHg", 1}, {"", "uV", 1}, {"uV", "fT", 0}, {"fT/cm", "fT", 0}, {"mmHg", "g", 0},
	} {
		if factor, ok := unitFactor(c.from, c.to); ok != (c.factor != 0) || (ok && factor != c.factor) {
			t.Errorf("%q to %q is %g (%v), want %g", c.from, c.to, factor, ok, c.factor)
		}
	}
}

func TestReferencesAreKnownByName(t *testing.T) {
	for name, want := range map[string]bool{
		"EOG1": true, "VEOG": true, "hEOG": true, "EOG-left": true, "E1_EOG": true, "VEOGU": true, "ECG II": true, "EKG": true,
		"ECoG": false, "geography": false, "EEG 001": false, "Cz": false,
	} {
		if got := eyeName.MatchString(name) || heartName.MatchString(name); got != want {
			t.Errorf("%q is taken for a reference: %v", name, got)
		}
	}
}
