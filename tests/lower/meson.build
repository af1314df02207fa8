test_sources += files('../random/dice.c', 'test_ranges.c', 'test_repeats.c', 'test_staging.c', 'test_structure.c', 'test_tables.c', 'test_unchanged.c', 'test_wide.c')
