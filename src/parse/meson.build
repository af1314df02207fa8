library_sources += files(
  'grammar.c',
  'grammar_expression.c',
  'grammar_loop.c',
  'grammar_statement.c',
  'lexer.c',
  'names.c',
  'parse.c',
  'translate.c',
  'translate_call.c',
  'translate_expression.c',
  'translate_loop.c',
  'translate_statement.c',
)
