test_sources += files('calls.c', 'test_arrays.c')
sums_source = files('sums.c')
# For the tests that change the environment, fork or use the disk cache.
process_sources = sums_source + files('children.c', 'folder.c')
