test_sources += files('calls.c', 'test_arguments.c', 'test_faults.c', 'test_functions.c', 'test_layouts.c')
if netcdf_dep.found()
  test_sources += files('test_kessler.c')
  test_deps += netcdf_dep
endif
