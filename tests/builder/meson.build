test_sources += files('test_errors.c', 'test_fields.c', 'test_levels.c', 'test_types.c')
