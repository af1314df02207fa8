test_sources += files('test_add_axis.c', 'test_independence.c', 'test_text.c')
