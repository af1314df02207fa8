test_sources += files('../random/dice.c', 'test_staging.c', 'test_structure.c')
