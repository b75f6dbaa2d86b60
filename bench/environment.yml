# The programs that icad is measured and tested against.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - edfio
  - matplotlib-base
  - mne-base
  - nibabel
  - numpy
  - openpyxl
  - pandas
  - pymatreader
  - python-picard
  - scikit-learn
  - scipy
  - threadpoolctl
  - r-base
  - r-curl
  - r-fastica
  - r-jade
  - r-jsonlite
  - r-rcppml
