/* Writing JSON, through Jansson. NULL stands for a value that ran out of memory, and spreads to what holds
 * it. */
#ifndef MV_CORE_JSON_H
#define MV_CORE_JSON_H

#include <jansson.h>

#include "core/text.h"

/* Null if it is not finite, and an integer if it is whole. */
json_t *mv_json_number(double number);
/* Null for NULL. What is not UTF-8, as in some files' names, becomes question marks. */
json_t *mv_json_string(const char *string);
/* An array, or with `names` an object. */
json_t *mv_json_numbers(const double *numbers, int count, const char *const *names);
/* Adds `value`, which it takes over, to an object, or with no `key` to an array. */
void mv_json_add(json_t **holder, const char *key, json_t *value);

/* Appends `value`, which it takes over, and a line end. Numbers get so many digits; 17 read back exactly. */
void mv_json_write(mv_text *text, json_t *value, int digits);

#endif
