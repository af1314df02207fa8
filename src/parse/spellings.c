#include "parse/spellings.h"

#include "base/arena.h"

#include <stdbool.h>
#include <string.h>

#define BRACES "; a block goes in braces, as in 'if c { ... } else { ... }'"
#define CONTINUATION "; to continue a line, end it with an operator or a comma, or put the expression in parentheses"
#define ANYWHERE (AS_NEXT | AS_STATEMENT | AS_NAME)

/* Each row has its spellings in small letters, with commas between them. A space in one stands for any blanks, and '$'
 * for the start of a comment or the end of the line. The first row that fits wins. */
static const struct {
    spelling_place where;
    const char *spellings, *advice;
} table[] = {
    {AS_MARK, "& $,\\ $", CONTINUATION},
    {AS_MARK | AS_FIELD, ".and.,&", "; write 'and'"},
    {AS_MARK | AS_FIELD, ".or.,|", "; write 'or'"},
    {AS_MARK | AS_FIELD, ".not.,~", "; write 'not'"},
    {AS_MARK | AS_FIELD, ".eq.,.eqv.", "; write '=='"},
    {AS_MARK | AS_FIELD, ".ne.,.neqv.,\u2260", "; write '!='"},
    {AS_MARK | AS_FIELD, ".lt.", "; write '<'"},
    {AS_MARK | AS_FIELD, ".le.,\u2264", "; write '<='"},
    {AS_MARK | AS_FIELD, ".gt.", "; write '>'"},
    {AS_MARK | AS_FIELD, ".ge.,\u2265", "; write '>='"},
    {AS_MARK | AS_NAME, ".true.,true", "; write 'true'"},
    {AS_MARK | AS_NAME, ".false.,false", "; write 'false'"},
    {AS_MARK, "!", "; write 'not', or '#' for a comment"},
    {AS_MARK, "^", "; write '**'"},
    {AS_MARK, "?", "; write 'if c { a } else { b }'"},
    {AS_MARK, "',\u2018,\u2019,\u201C,\u201D", "; a text goes in plain double quotes"},
    {AS_MARK, "\u2212,\u2010,\u2011,\u2013,\u2014", "; write a plain '-'"},
    {AS_MARK, "\u00D7,\u00B7", "; write '*'"},
    {AS_MARK, "\u00B2,\u00B3", "; write a power as in 'x ** 2'"},
    {AS_MARK, "\u2026", "; write '..'"},
    {AS_MARK, "\u2192", "; write '->'"},
    {AS_MARK, "\u03C0", "; write 'pi'"},
    {AS_MARK, "\u00A0,\u2002,\u2003,\u2009,\u202F,\u3000", "; it looks like a space, so replace it with a plain one"},
    {AS_MARK, "\u00AD,\u200B,\u200C,\u200D,\u200E,\u200F,\u2060,\uFEFF", "; it is invisible, so delete it"},

    {AS_NEXT, "/=", "; to compare, write '!='"},
    {AS_NEXT | AS_STATEMENT, "//,/*", "; a comment starts with '#'"},
    {AS_STATEMENT, "+,-,*,/,and,or", CONTINUATION},
    {ANYWHERE, "elif,elseif,elsif", "; write 'else if'"},
    {AS_STATEMENT, "do while", "; write 'while c { ... }'"},
    {AS_STATEMENT, "do,forall", "; write 'for k in lo..hi { ... }', which counts from lo to just under hi"},
    {ANYWHERE, "end,enddo,endif", "; a block ends with '}'"},
    {AS_STATEMENT | AS_NAME | AS_FUNCTION, "return",
     "; write the value alone: a function gives its last line, and a program binds its outputs"},
    {AS_STATEMENT | AS_NAME, "exit", "; write 'break'"},
    {AS_STATEMENT | AS_NAME, "cycle,continue", "; put the rest of the loop's body in an 'if'"},
    {AS_STATEMENT | AS_NAME, "pass", "; leave the braces empty"},
    {AS_STATEMENT, "call", "; write 'a, b = f(x)': a function changes none of its arguments"},
    {AS_STATEMENT, "def,function,subroutine,pure,elemental,lambda",
     "; write 'fn name(a, b) { ... }' before the program"},
    {AS_STATEMENT, "use,from,include", "; write 'import \"thermo.scan\"'"},
    {AS_STATEMENT, "module,contains,implicit", "; leave it out: a file without a program is a module"},
    {AS_STATEMENT, "real,integer,logical,double,float,int,let,var",
     "; a variable needs no declaration, and a constant is written 'const name = 1.0'"},
    {AS_STATEMENT | AS_FUNCTION, "stop,error stop,raise,assert", "; write 'assert c, \"text\"'"},
    {AS_STATEMENT | AS_FUNCTION, "print,write,printf", "; write 'print \"text\", a, b'"},
    {AS_STATEMENT | AS_FUNCTION, "where,merge", "; write 'select(c, a, b)', with the condition first"},
    {AS_NEXT, "::", "; write 'name: f64'"},
    {AS_NEXT, "then,: $", BRACES},
    {AS_NEXT, "if", "; write 'if c { a } else { b }'"},
    {AS_NEXT, "for", "; an array is made by 'map i in n { ... }'"},

    {AS_NAME, "np,numpy,jnp,math", "; the functions need no prefix, as in 'exp(x)'"},
    {AS_NAME, "nan", "; write 'nan'"},
    {AS_NAME, "inf,infinity", "; write 'inf'"},
    {AS_NAME | AS_FUNCTION, "real,dble,float,double,float32,float64", "; write 'f64' or 'f32'"},
    {AS_NAME | AS_FUNCTION, "int,integer,ifix,int32,int64", "; write 'i64' or 'i32'"},
    {AS_NAME, "logical", "; write 'bool'"},
    {AS_FIELD, "shape,size", "; write 'len(a)'"},
    {AS_FUNCTION, "range,arange", "; write 'k in lo..hi', or 'k in n'"},
    {AS_FUNCTION, "size,shape,ubound", "; write 'len'"},
    {AS_FUNCTION, "ln,alog,dlog", "; write 'log'"},
    {AS_FUNCTION, "mod,modulo", "; write '%' for integers, which rounds the quotient down, or 'fmod' for floats"},
    {AS_FUNCTION, "maxval,maximum,amax,amax1,dmax1", "; write 'max'"},
    {AS_FUNCTION, "minval,minimum,amin,amin1,dmin1", "; write 'min'"},
    {AS_FUNCTION, "maxloc", "; write 'argmax'"},
    {AS_FUNCTION, "minloc", "; write 'argmin'"},
    {AS_FUNCTION, "ceiling", "; write 'ceil'"},
    {AS_FUNCTION, "aint", "; write 'trunc'"},
    {AS_FUNCTION, "rint", "; write 'round'"},
    {AS_FUNCTION, "clip", "; write 'clamp'"},
    {AS_FUNCTION, "power", "; write 'x ** y'"},
    {AS_FUNCTION, "fabs,dabs", "; write 'abs'"},
    {AS_FUNCTION, "arcsin,arccos,arctan,arctan2", "; write 'asin', 'acos', 'atan' or 'atan2'"},
    {AS_FUNCTION, "ones,full", "; write 'zeros(n) + 1'"},
    {AS_FUNCTION, "mean", "; write 'sum(a) / f64(len(a))'"},
    {AS_FUNCTION, "dot,dot_product", "; write 'sum(a * b)'"},
    {AS_FUNCTION, "prod,product", "; write 'reduce(mul, 1) v in a { v }'"},
    {AS_FUNCTION, "cumsum", "; write 'scan v in a with (s = 0) { s += v }'"},
    {AS_FUNCTION, "asinh,acosh,atanh,lgamma,erfcx,exp10,sinc,sind,cosd,tand,cot,coth,sech,sort,count",
     "; it is not built in, so define it with 'fn'"},
};

static bool is_in_word(char c)
{
    return (c >= '0' && c <= '9') || ((c | ' ') >= 'a' && (c | ' ') <= 'z') || c == '_';
}

static bool fits(const char *spelling, const char *at, const char *end)
{
    for (; *spelling && *spelling != ','; spelling++) {
        int wanted = (unsigned char)*spelling, found = at < end ? (unsigned char)*at : '\n';
        if (wanted == '$')
            return found == '\n' || found == '\r' || found == '#' || found == '!';
        if (wanted != ' ' && wanted != (found >= 'A' && found <= 'Z' ? found | ' ' : found))
            return false;
        for (at += wanted != ' '; wanted == ' ' && at < end && (*at == ' ' || *at == '\t');)
            at++;
    }
    return at == end || !is_in_word(spelling[-1]) || !is_in_word(*at);
}

const char *spelling_advice(spelling_place where, const char *start, size_t length)
{
    for (int row = 0; row < COUNT_OF(table); row++)
        for (const char *each = table[row].spellings; (table[row].where & where) && each; each = strchr(each, ','))
            if (fits(each += *each == ',', start, start + length))
                return table[row].advice;
    return "";
}

const char *spelling_advice_for(spelling_place where, const char *name)
{
    return spelling_advice(where, name, strlen(name));
}
