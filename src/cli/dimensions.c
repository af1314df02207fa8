#include "cli/dimensions.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

static const struct {
    unsigned axis;
    const char *text;
    const char *names;    /* in lower case; a size's may have "n", "n_" or "num_" in front */
    const char *prefixes; /* of dimensions alone, which may go on with digits or after a '_' */
} usual[] = {
    {AXIS_X, "longitude or x", " x lon lons longitude longitudes rlon ni imax ",
     " i x lon longitude west_east xc xh xq xt xu grid_xt "},
    {AXIS_Y, "latitude or y", " y lat lats latitude latitudes rlat nj jmax ",
     " j y lat latitude south_north yc yh yq yt yu grid_yt "},
    {AXIS_Z, "vertical",
     " z nk kmax lev levs level levels klev lay layer layers depth depths height heights altitude plev plevs pver "
     "pverp vert vertical ilev levp1 klevp1 zp1 ",
     " k z lev ilev mlev plev olevel level depth deptht depthw height alt bottom_top half_level full_level model_level "
     "pressure isobaric isobaricinhpa hybrid sigma pfull phalf zl zi lv nvertlevels "},
    {AXIS_TIME, "time", " t time times ", " time valid_time step timestep frtime month date "},
    {AXIS_MEMBER, "an ensemble", " member members ens ", " member number realization ensemble "},
    {AXIS_HORIZONTAL, "horizontal", " col cols column columns cell cells point points proma klon ",
     " cell ncells ncol station values "},
};

static bool is_listed(const char *list, const char *name, size_t length)
{
    for (const char *at = list; at[1]; at = strchr(at + 1, ' '))
        if (strncasecmp(at + 1, name, length) == 0 && at[1 + length] == ' ')
            return true;
    return false;
}

unsigned axis_of_size(const char *name)
{
    static const char *const counts[] = {"", "n", "n_", "num_"};
    for (int i = 0; i < COUNT_OF(usual); i++) {
        for (int count = 0; count < COUNT_OF(counts); count++) {
            size_t skipped = strlen(counts[count]);
            if (strncasecmp(name, counts[count], skipped) == 0 &&
                is_listed(usual[i].names, name + skipped, strlen(name) - skipped))
                return usual[i].axis;
        }
    }
    return 0;
}

unsigned axis_of_dimension(const char *name)
{
    unsigned axis = axis_of_size(name);
    for (size_t length = strlen(name); !axis && length > 0; length--)
        for (int i = 0; i < COUNT_OF(usual) && !isalpha((unsigned char)name[length]); i++)
            axis = is_listed(usual[i].prefixes, name, length) ? usual[i].axis : axis;
    return axis;
}

const char *axis_text(unsigned axis)
{
    for (int i = 0; i < COUNT_OF(usual); i++)
        if (usual[i].axis == axis)
            return usual[i].text;
    return "unknown";
}

agreement coordinates_compare(coordinates a, coordinates b)
{
    if (!a.values || !b.values)
        return COORDINATES_AGREE;
    bool in_pascals[] = {strcmp(a.units, "Pa") == 0, strcmp(b.units, "Pa") == 0};
    double scale = in_pascals[0] == in_pascals[1] || !*a.units || !*b.units ? 1
                   : in_pascals[0]                                          ? 100
                                                                            : 0.01,
           offset = 0;
    if (coordinates_are_dates(a) && coordinates_are_dates(b) && !calendar_convert(b, a, &scale, &offset))
        return COORDINATES_DIFFER;
    double spacing = a.count > 1 ? INFINITY : 0;
    for (int64_t i = 1; i < a.count; i++)
        spacing = fmin(spacing, fabs(a.values[i] - a.values[i - 1]));
    for (agreement way = COORDINATES_AGREE; way < COORDINATES_DIFFER; way++) {
        int64_t i = 0;
        for (; i < a.count; i++) {
            double own = a.values[i], other = offset + scale * b.values[way == COORDINATES_AGREE ? i : a.count - 1 - i];
            if (fabs(own - other) > 1e-3 * spacing + (a.is_f32 || b.is_f32 ? 0x1p-23 : 0x1p-44) * fabs(own))
                break;
        }
        if (i == a.count)
            return way;
    }
    return COORDINATES_DIFFER;
}

const char *coordinates_text(arena *memory, coordinates list)
{
    text out = {.memory = memory};
    for (int64_t i = 0; i < list.count; i++)
        if (i < 3 || i == list.count - 1)
            text_printf(&out, "%s%.10g", i > 3 ? ", ... " : i ? ", " : "", list.values[i]);
    return arena_format(memory, "%s%s%s", text_string(&out), *list.units ? " " : "", list.units);
}

dimension *dimension_new(arena *memory, const char *name, int64_t length, file_dimension *source)
{
    const dimension whole = {name, length, source, .granule = 1, .step = length, .count = length};
    return COPY_ARRAY(memory, &whole, 1);
}

void dimension_cut(dimension *along, double bytes, double budget)
{
    double granules = fmax(floor(budget / bytes / (double)along->granule), 1);
    if (granules * (double)along->granule < (double)along->length)
        along->count = along->step = (int64_t)granules * along->granule;
}

bool dimensions_advance(dimensions list)
{
    for (int i = list.count - 1; i >= 0; i--) {
        dimension *along = list.at[i];
        along->first = along->first + along->step < along->length ? along->first + along->step : 0;
        along->count = along->length - along->first < along->step ? along->length - along->first : along->step;
        if (along->first > 0)
            return true;
    }
    return false;
}
