test_sources += files('test_bounds.c', 'test_contracts.c', 'test_interval.c')
