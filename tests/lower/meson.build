test_sources += files('test_structure.c')
