recorder = executable(
  'scanjit-record',
  'record.c',
  objects: scanjit_command.extract_objects(cli_sources),
  link_args: '-Wl,--wrap=scan_jit_compile,--wrap=scan_kernel_run',
  dependencies: [internal_dep, json_dep, netcdf_dep],
)

if builds_source and has_opencl
  solver_source = custom_target(
    input: '../../examples/tridiag.scan',
    output: 'tridiag_opencl.c',
    command: [scanjit_command, 'emit', '@INPUT@', '--lang=opencl', '--output=@OUTPUT@'],
  )
  counted_solver = static_library(
    'counted-solver',
    solver_source,
    c_args: ['-DclBuildProgram=counted_build', '-DclCreateBuffer=counted_buffer', '-w'],
    dependencies: dependency('OpenCL'),
  )
  two_devices = executable(
    'two-devices',
    'two_devices.c',
    link_with: counted_solver,
    include_directories: public_include,
    dependencies: [dependency('OpenCL'), math_dep, dependency('threads')],
  )
  test(
    'opencl-two-devices',
    two_devices,
    env: {'POCL_DEVICES': 'pthread basic', 'POCL_CACHE_DIR': meson.current_build_dir() / 'pocl'},
    timeout: 300,
    suite: 'emit',
  )
endif

if builds_source and is_variable('bench_program')
  test(
    'check-gpu',
    python,
    args: [python_suite, files('test_check_gpu.py')],
    env: {'RECORDER': recorder.full_path(), 'BENCH': bench_program.full_path(), 'HAS_NVCC': has_nvcc.to_int().to_string()},
    depends: [recorder, bench_program],
    timeout: 600,
    suite: 'emit',
  )
endif
