/* Dimensions: what files say about theirs, and those along which the command lays out and cuts its arguments. */
#ifndef SCAN_CLI_DIMENSIONS_H
#define SCAN_CLI_DIMENSIONS_H

#include "cli/field.h"

/* A set of these says which way a dimension may run; 0 means that nothing is known. */
enum { AXIS_X = 1, AXIS_Y = 2, AXIS_HORIZONTAL = 3, AXIS_Z = 4, AXIS_TIME = 8, AXIS_MEMBER = 16 };

/* What the usual names of sizes, and the more various ones of dimensions, stand for. */
unsigned axis_of_size(const char *name);
unsigned axis_of_dimension(const char *name);

/* Such as "vertical". */
const char *axis_text(unsigned axis);

static inline bool axes_conflict(unsigned a, unsigned b)
{
    return a && b && !(a & b);
}

/* One for each dimension of each file, whichever variables have it. */
typedef struct file_dimension {
    const struct input_file *file;
    int id;
    const char *name;
    bool is_record;
    unsigned described; /* by the attributes of coordinates */
    unsigned axis;      /* the same, or else going by its name */

    bool selects_backward;             /* it runs against the dimension of its name in which --select counts */
    bool is_aligned;                   /* with the other arguments, so `reversed` can no longer change */
    bool reversed;                     /* it is read from last to first */
    struct file_dimension *stands_for; /* the first one with the same coordinates, or NULL */
    const struct file_variable *owner; /* the first argument's variable that has it */
} file_dimension;

typedef struct coordinates {
    const double *values; /* NULL if there are none */
    int64_t count;
    const char *units, *calendar;
    bool is_f32;
} coordinates;

typedef enum agreement { COORDINATES_AGREE, COORDINATES_ARE_REVERSED, COORDINATES_DIFFER } agreement;

/* Of lists of one length. Rounding, pascals against hectopascals, and the units of dates make no difference. */
agreement coordinates_compare(coordinates a, coordinates b);

/* In calendar.c. A date in the units of `to` is `scale` times that in those of `from`, plus `offset`. False if the
 * units are unknown or the calendars differ. */
bool coordinates_are_dates(coordinates list);
bool calendar_convert(coordinates from, coordinates to, double *scale, double *offset);

/* As Ferret's climatologies do, with no calendar. xarray refuses that, but takes the same dates as "366_day". */
bool coordinates_lie_in_year_zero(coordinates list);

/* Such as "1000, 850, ... 10 hPa". */
const char *coordinates_text(arena *memory, coordinates list);

typedef struct dimension {
    const char *name;
    int64_t length;
    file_dimension *source;               /* or NULL */
    const struct file_variable *variable; /* that has it */
    int64_t granule;                      /* a slab is a whole number of these, so that no chunk is unpacked twice */
    int64_t step;                         /* from one slab to the next */
    int64_t first, count;                 /* of the present slab */
} dimension;

typedef VEC(dimension *) dimensions;

/* Its one slab is the whole of it. */
dimension *dimension_new(arena *memory, const char *name, int64_t length, file_dimension *source);

/* Makes the slabs as long as fit in `budget` bytes, if each index takes `bytes`. */
void dimension_cut(dimension *along, double bytes, double budget);

/* Moves on to the next slab, the last dimension fastest. False after the last one. */
bool dimensions_advance(dimensions list);

#endif
