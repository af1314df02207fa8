test_sources += files('test_checking.c', 'test_inspect.c', 'test_layouts.c', 'test_tune.c', 'test_variants.c')
