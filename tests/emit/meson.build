# Each test here runs a C compiler and most run OpenCL's too, neither of which the sanitizers see into. So under them
# only the tests that stop at the source are run, and a few random programs.
has_opencl = dependency('OpenCL', required: get_option('opencl')).found()
builds_source = not is_sanitized
if not builds_source
  skipped += {'emitted-source': 'under the sanitizers, only a few programs are built from emitted source'}
elif not has_opencl
  skipped += {'opencl': 'this build has no OpenCL'}
endif
# An nvcc may be too old for the architecture, or for the host's compiler.
nvcc = find_program('nvcc', required: false)
has_nvcc = nvcc.found() and run_command(nvcc, '-arch=sm_80', '-x=cu', '-E', '/dev/null', check: false).returncode() == 0
emit_env = test_env
# Small calls would have all their scratch in local memory. With the limit, they have some of each kind.
emit_env.set('SCAN_CFLAGS', '-Wall -Wextra -Wpedantic -Werror -DSCAN_MAX_LOCAL_SCRATCH=24')
emit_env.set('POCL_CACHE_DIR', meson.current_build_dir() / 'pocl')

emit_sources = files('../support/calls.c', '../rewrite/outcomes.c', 'emitted.c', 'test_shapes.c')
if builds_source
  emit_sources += files('test_checks.c', 'test_cuda_calls.c', 'test_devices.c', 'test_names.c', 'test_operations.c')
endif
emit_tests = executable(
  'emit-tests',
  emit_sources,
  c_args: [
    '-DHAS_OPENCL=@0@'.format(has_opencl.to_int()),
    '-DHAS_CXX=@0@'.format(find_program('c++', required: false).found().to_int()),
  ],
  dependencies: [support_dep, criterion_dep],
)
test('emit', emit_tests, env: emit_env, timeout: 900, suite: 'emit')
