test_sources += files('checks.c', 'test_errors.c', 'test_limits.c', 'test_meaning.c', 'test_text.c')
