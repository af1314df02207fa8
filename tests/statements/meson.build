compare_statements = files('compare.py')
test('statement-kernels', python, args: [compare_statements, scanjit_command], env: test_env, timeout: 300, suite: 'cases')
if is_variable('bench_program')
  benchmark('statement-kernels', python, args: [compare_statements, '--time', bench_program], timeout: 1200)
endif
