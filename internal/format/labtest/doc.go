// Package labtest holds no code. Its tests put the laboratory formats through
// format.Import and the writers, against files built byte by byte from the
// specifications, public recordings, and MNE, nibabel and scipy.
package labtest
