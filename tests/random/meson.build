random_writers = files(
  'dice.c',
  'program.c',
  'write_access.c',
  'write_expression.c',
  'write_extreme.c',
  'write_for.c',
  'write_long_loop.c',
  'write_loop.c',
  'write_statement.c',
  'write_sweep.c',
  'writer.c',
)
random_oracle = files(
  'oracle/evaluate.c',
  'oracle/functions.c',
  'oracle/loops.c',
  'oracle/oracle.c',
  'oracle/values.c',
  'oracle/views.c',
)
random_tests = executable(
  'scanjit-random',
  files('arguments.c', 'derivatives.c', 'fields.c', 'judge.c', 'main.c', 'strategy.c', 'trial.c', 'worker.c'),
  random_oracle,
  random_writers,
  dependencies: support_dep,
)
# A sanitizer makes each program five times slower.
random_count = is_sanitized ? '20' : '60'
test('random', random_tests, args: ['--count', random_count, '--strategies', '2'], env: test_env, timeout: 900)
derivative_runs = {
  'interpreted': ['--interpreter', '--count', '150'],
  'compiled': ['--count', '10', '--strategies', '1'],
}
foreach name, words : derivative_runs
  test('random-derivatives-' + name, random_tests, args: ['--derivatives', words], env: test_env, timeout: 900)
endforeach
# These seeds include a program that needs barriers on a device.
foreach backend, count : {'c': builds_source ? 6 : 1, 'opencl': builds_source ? 3 : 1}
  if backend == 'c' or has_opencl
    words = ['--backend', backend, '--seed', '12', '--count', count.to_string(), '--strategies', '1']
    test('random-' + backend, random_tests, args: words, env: emit_env, timeout: 900, suite: 'emit')
  endif
endforeach

scheme_printer = executable('scanjit-scheme', files('dice.c', 'scheme.c'))
