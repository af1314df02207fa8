test_sources += files('checks.c', 'test_errors.c', 'test_limits.c', 'test_meaning.c', 'test_modules.c', 'test_statements.c', 'test_text.c', 'test_warnings.c', '../support/folder.c')
