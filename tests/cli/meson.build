test_sources += files('test_npy.c') + npy_sources

command_env = test_env
command_env.set('SCANJIT', scanjit_command.full_path())
command_env.set('SCANJIT_SCHEME', scheme_printer.full_path())
if get_option('b_sanitize') == 'none'
  command_env.set('SCANJIT_LIBRARY', scanjit_library.full_path())
endif
netcdf_topics = netcdf_dep.found() ? ['netcdf', 'axes', 'slabs', 'metadata'] : []
foreach topic : ['usage', 'values', 'npy', 'subcommands', 'debugging', 'derivatives', 'docs', 'growth'] + netcdf_topics
  test(
    'command-' + topic,
    python,
    args: [python_suite, files('test_@0@.py'.format(topic))],
    env: command_env,
    depends: [scanjit_command, scanjit_library, scheme_printer],
    timeout: 600,
    suite: 'command',
  )
endforeach

if builds_source
  application_env = emit_env
  application_env.set('SCANJIT', scanjit_command.full_path())
  application_env.set('SCANJIT_HAS_OPENCL', has_opencl.to_int().to_string())
  application_env.set('SCANJIT_HAS_NVCC', has_nvcc.to_int().to_string())
  test(
    'command-emit',
    python,
    args: [python_suite, files('test_emit.py')],
    env: application_env,
    depends: scanjit_command,
    timeout: 600,
    suite: 'emit',
  )
endif
