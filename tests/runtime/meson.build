test_sources += files('test_arguments.c', 'test_faults.c', 'test_overlap.c', 'test_plans.c')
