/* Random strategy strings. */
#include "base/text.h"
#include "program.h"

typedef struct composer {
    dice *rolls;
    const random_program *program;
    text out;
} composer;

/* $w is a vector's width, $n any small count, $t a tile's extent, $a an array, $l a loop, $e one that is exact,
 * $k a block's length, $g a work-group's size, $y a tile's layout and $p a predicate. */
static const char *const rules[] = {
    "mapPar",         "mapPar",         "`map |-> mapPar`",
    "mapSeq",         "map -> mapSeq",  "reduceSeq",
    "unroll($n)",     "unroll($n)",     "split($t)",
    "split($t)",      "split(auto)",    "tile($t, $t)",
    "collapse",       "interchange",    "interchange",
    "vectorize($w)",  "vectorize($w)",  "vectorize($w)",
    "vectorize($w)",  "interleave($n)", "fuse",
    "fuse",           "fuseMaps",       "fuseMapReduce",
    "fuseMapScan",    "fuseScans",      "fuseColumns",
    "fission",        "toMem($a)",      "peel",
    "project",        "prefetch($t)",   "stream",
    "stream(auto)",   "prefixToScan",   "scatterPar",
    "scatterPar($n)", "stage",          "hoist",
    "share",          "carry",          "cse",
    "licm",           "meld",           "shareNeighbours",
    "scanToMap",      "pack",           "pack($n)",
    "scalarize",      "foldToMap",      "stage(all, $y, $n, $t)",
};

/* These run out of places to apply, so they can be repeated. */
static const char *const settling_rules[] = {"fuse",   "fuse",      "fuseMaps", "fuseColumns", "fuseScans",
                                             "mapSeq", "reduceSeq", "peel",     "project"};

/* $r is a rule, $q one that settles, and $s any strategy. */
static const char *const combinations[] = {
    "$r",
    "$r",
    "$r",
    "$r",
    "$r",
    "$r",
    "$r @ loop($l)",
    "$r @ loop($l)",
    "$r @ loop($l)",
    "$r @ outermost($p)",
    "$r @ innermost($p)",
    "topDown($r)",
    "bottomUp($r)",
    "tryAll($r)",
    "tryAll($r)",
    "one($r)",
    "some($r)",
    "all(try($r))",
    "one(one($r))",
    "topDown($p; $r)",
    "repeat($q)",
    "repeat($q)",
    "normalize($q)",
    "$q @ everywhere",
    "($s; $s)",
    "($s <+ $s)",
    "(fail <+ $s)",
    "(id; $s)",
    "(split($t); try(mapPar); vectorize($w))",
    "(try(mapPar); vectorize($w); try(interleave($n)))",
    "(vectorize($w); try(interleave($n)); try(stream))",
    "tryAll(vectorize($w); try(interleave($n)); try(stream))",
    "tryAll(vectorize($w); split(auto); try(interchange); try(mapPar); try(stream(auto)))",
    "(repeat(fuse); vectorize($w); try(stage))",
    "(vectorize($w); stage(all, $y, $k, $t))",
    "(vectorize($w); stage($a, $y, $k))",
    "(vectorize($w); stage(all, swizzled, $k, $t, $k, $k, $w))",
    "tryAll(fuseTiles)",
    "tryAll(fuseTiles; try(tile($t, $t)); try(collapse); try(mapPar))",
    "(repeat(fuse); cse)",
    "(repeat(fuse); licm)",
    "(repeat(fuse); tryAll(shareNeighbours <+ scanToMap))",
    "(vectorize($w); tryAll(pack($n)))",
    "(tryAll(split($t); vectorize($w); one(pack($n))); tryAll(pack))",
    "(tryAll(pack <+ scalarize); tryAll(vectorize($w)))",
    "(tryAll(scalarize); tryAll(vectorize($w)); tryAll(pack($n) <+ interchange))",
    "tryAll(foldToMap <+ carry <+ share <+ hoist)",
};

static void expand(composer *c, const char *pattern, int depth);

/* The highest score wins, so the choice seldom changes when the program shrinks. */
static void write_name(composer *c, name_list names)
{
    uint64_t salt = dice_next(c->rolls), best_score = 0;
    const char *best = "none";
    vec_each (name, names) {
        uint64_t score = salt;
        for (const char *letter = *name; *letter; letter++)
            score = dice_mix(score, (uint64_t)*letter);
        if (score >= best_score) {
            best = *name;
            best_score = score;
        }
    }
    text_printf(&c->out, "%s", best);
}

static void expand_hole(composer *c, char hole, int depth)
{
    static const int widths[] = {2, 2, 4, 4, 4, 8, 8, 8, 16, 3, 5, 6, 7, 12, 24},
                     tiles[] = {1, 2, 3, 4, 5, 8, 16, 32, 64};
    static const int group_sizes[] = {1, 3, 8, 32};
    static const char *const predicates[] = {"isMap", "isMap", "isReduce", "isScan", "isFold", "not(isMap)"};
    static const char *const layouts[] = {"transposed", "plain", "padded", "swizzled"};
    switch (hole) {
    case 'y': text_printf(&c->out, "%s", DICE_PICK(c->rolls, layouts)); break;
    case 'w': text_printf(&c->out, "%d", DICE_PICK(c->rolls, widths)); break;
    case 't': text_printf(&c->out, "%d", DICE_PICK(c->rolls, tiles)); break;
    case 'n': text_printf(&c->out, "%d", dice_between(c->rolls, 2, 4)); break;
    case 'p': text_printf(&c->out, "%s", DICE_PICK(c->rolls, predicates)); break;
    case 'a': write_name(c, c->program->arrays); break;
    case 'e': write_name(c, c->program->exact_loops); break;
    case 'g': text_printf(&c->out, "%d", DICE_PICK(c->rolls, group_sizes)); break;
    case 'k': text_printf(&c->out, "%d", dice_between(c->rolls, 1, 4)); break;
    case 'l':
        write_name(c, c->program->loops);
        text_printf(&c->out, "%s", dice_percent(c->rolls, 5) ? ".in" : "");
        break;
    case 'r': expand(c, DICE_PICK(c->rolls, rules), depth); break;
    case 'q': expand(c, DICE_PICK(c->rolls, settling_rules), depth); break;
    default: expand(c, depth > 0 ? DICE_PICK(c->rolls, combinations) : "$r", depth - 1);
    }
}

static void expand(composer *c, const char *pattern, int depth)
{
    for (const char *at = pattern; *at; at++) {
        if (*at == '$')
            expand_hole(c, *++at, depth);
        else
            text_append(&c->out, at, 1);
    }
}

static void add_step(composer *c, const char *pattern)
{
    part entered = dice_enter(c->rolls);
    if (!entered.is_pruned) {
        text_printf(&c->out, "%s", c->out.length ? "; " : "");
        expand(c, pattern, 2);
    }
    dice_leave(c->rolls, entered);
}

static void add_processor_steps(composer *c)
{
    static const char *const at_far_bounds[] = {"scanPar($k) <+ reducePar($k)",
                                                "scanPar($k) <+ reducePar($k)",
                                                "scanPar <+ reducePar",
                                                "peel",
                                                "peel",
                                                "split($t)",
                                                "unroll($n)",
                                                "vectorize($w)",
                                                "prefetch($t)",
                                                "split($t); try(unroll($n))"};
    dice *rolls = c->rolls;
    /* These come first, since a fused loop answers to the name of an exact one even if it carries floats too. */
    for (int trees = c->program->exact_loops.count ? dice_below(rolls, 3) : 0; trees > 0; trees--)
        add_step(c, dice_percent(rolls, 80) ? "try((scanPar($k) <+ reducePar($k)) @ loop($e))"
                                            : "try((scanPar <+ reducePar) @ loop($e))");
    vec_each (name, c->program->far_loops)
        if (dice_percent(rolls, 70))
            add_step(c, arena_format(c->out.memory, "try((%s) @ loop(%s))", DICE_PICK(rolls, at_far_bounds), *name));
    if (dice_percent(rolls, 25))
        add_step(c, "tryAll(prefixToScan <+ scatterPar($k))");
    for (int steps = dice_between(rolls, 1, 6); steps > 0; steps--)
        add_step(c, dice_percent(rolls, 96) ? "try($s)" : "$s");
    if (dice_percent(rolls, 35))
        add_step(c, "auto");
}

static void add_device_steps(composer *c)
{
    static const char *const mappings[] = {
        "tryAll(try(collapse); mapGlobal($g); try(stage(all, $y, $k, $t)))",
        "tryAll(try(collapse); mapGlobal($g); try(stage(all, $y, $k, $k)))",
        "tryAll(mapWorkGroup($g))",
        "tryAll(mapWorkGroup($g))",
        "tryAll(split($t); mapWorkGroup($g))",
    };
    static const char *const endings[] = {"auto", "id", "tryAll(peel)"};
    if (dice_percent(c->rolls, 60))
        add_step(c, "fuseAll");
    add_step(c, DICE_PICK(c->rolls, mappings));
    add_step(c, "tryAll(mapLocal)");
    add_step(c, DICE_PICK(c->rolls, endings));
}

/* fastMath's bits may change with what is fused, so the two strategies differ only in their lanes. */
static strategy_choice with_fast_math(composer *c)
{
    const char *start = dice_percent(c->rolls, 60) ? "fastMath; fuseAll" : "fastMath";
    expand(c, "tryAll(mapPar); tryAll(vectorize($w))", 0);
    return (strategy_choice){arena_format(c->out.memory, "%s; %s", start, text_string(&c->out)),
                             arena_format(c->out.memory, "%s; tryAll(mapPar); tryAll(vectorize(1))", start)};
}

strategy_choice random_strategy(arena *memory, dice *rolls, const random_program *program, bool for_device)
{
    composer c = {rolls, program, {.memory = memory}};
    if (!for_device && dice_percent(rolls, 7))
        return with_fast_math(&c);
    (for_device && dice_percent(rolls, 70) ? add_device_steps : add_processor_steps)(&c);
    return (strategy_choice){.text = c.out.length ? text_string(&c.out) : "id"};
}
