package ica

var (
	tuneA, tuneB, tuneC               = 0.7, 0.02, 0.7
	tuneF, tuneI, tuneJ, tuneAA, tuneAB, tuneAC, tuneAD = 8192.0, 160.0, 8.0, 3.0, 1.0, 1.0, 1.0
	tuneAE, tuneAF, tuneAG, tuneAH, tuneAI = 0.25, 0.0, 0.4, 12.0, 0.0
	tuneG                             = 0.0
	tuneR, tuneL                      = 3e-3, 40.0
	tuneM, tuneN, tuneS, tuneT        = 20.0, 8.0, 6.0, 0.05
	tuneP, tuneQ, tuneE, tuneH        = 3.0, 6.0, 8.0, 200.0
	tuneW, tuneO, tuneV, tuneK        = 0.003, 1.0, 10.0, 1.3
	tuneX, tuneY, tuneU, tuneZ, tuneD = 0.002, 3.0, 0.0, 0.2, 1.0
)
