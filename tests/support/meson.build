test_sources += files('test_arrays.c')
