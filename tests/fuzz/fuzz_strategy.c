/* Any string is either a strategy that can be explained, or refused with a status that blames the strategy. */
#include "target.h"

#include <scanjit/scanjit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Small, but with a place for every rule. */
static const char source[] = "program p(a: f64[n, nz]) -> (y: f64[n, nz], total: f64[n]) {\n"
                             "  t = map i in n, k in nz { 2.0 * a[i, k] }\n"
                             "  u, v = map j in n { scan l in nz with (s = 0.0, c = 0) {\n"
                             "    s, c = if l == 0 { t[j, l] } else { s + t[j, l] }, c + 1 } }\n"
                             "  y = map i in n { scan k in nz backward with (s = 1.0) { s = s * u[i, k] } }\n"
                             "  total = map i in n { reduce(add, 0.0) r in a[i] * a[i] { r } }\n"
                             "}\n";

static void require(bool holds)
{
    if (!holds) {
        fprintf(stderr, "%s\n", scan_last_error());
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static scan_program *program;
    require(program || scan_program_parse(source, &program) == SCAN_OK);
    scan_options *options;
    require(scan_options_new(&options) == SCAN_OK);
    char *strategy = strndup(length ? (const char *)bytes : "", length), *explanation = NULL;
    require(strategy);

    scan_status status = scan_options_force_strategy(options, strategy);
    if (status == SCAN_OK)
        status = scan_explain(program, options, &explanation);
    bool is_refusal = status == SCAN_ERROR_STRATEGY || status == SCAN_ERROR_LIMIT;
    require(status == SCAN_OK ? explanation != NULL : is_refusal && !explanation && *scan_last_error());

    scan_text_free(explanation);
    free(strategy);
    scan_options_free(options);
    return 0;
}
