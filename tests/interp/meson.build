test_sources += files('test_values.c')
