#include "core/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *mv_json_number(double number) {
    if (!isfinite(number))
        return json_null();
    return number == floor(number) && fabs(number) <= 0x1p53 ? json_integer((json_int_t)number)
                                                             : json_real(number);
}

json_t *mv_json_string(const char *string) {
    if (!string)
        return json_null();
    json_t *value = json_string(string);
    char *plain = value ? NULL : strdup(string);
    if (!plain)
        return value;
    for (char *at = plain; *at; at++)
        if (*at & 0x80)
            *at = '?';
    value = json_string(plain);
    free(plain);
    return value;
}

json_t *mv_json_numbers(const double *numbers, int count, const char *const *names) {
    json_t *holder = names ? json_object() : json_array();
    for (int i = 0; i < count; i++)
        mv_json_add(&holder, names ? names[i] : NULL, mv_json_number(numbers[i]));
    return holder;
}

void mv_json_add(json_t **holder, const char *key, json_t *value) {
    if ((key ? json_object_set_new(*holder, key, value) : json_array_append_new(*holder, value)) == 0)
        return;
    json_decref(*holder);
    *holder = NULL;
}

static int append(const char *bytes, size_t count, void *text) {
    mv_text_append(text, bytes, count);
    return 0;
}

void mv_json_write(mv_text *text, json_t *value, int digits) {
    if (json_dump_callback(value, append, text, JSON_INDENT(2) | JSON_REAL_PRECISION(digits)) != 0)
        text->failed = true;
    mv_text_append(text, "\n", 1);
    json_decref(value);
}
