// Reading and building JSON values.
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core.h"

cordon_json_type cordon_json_type_of(const cordon_json *value) {
    return value ? value->type : CORDON_JSON_NULL;
}

// Of two equal keys the last counts, as it did when the host checked the arguments.
static json_member *find(const cordon_json *object, const char *key) {
    if (cordon_json_type_of(object) != CORDON_JSON_OBJECT || !key) return NULL;
    size_t size = strlen(key);
    for (size_t i = object->count; i > 0; i--) {
        json_member *member = &object->members[i - 1];
        if (member->key.size == size && !memcmp(member->key.data, key, size)) return member;
    }
    return NULL;
}

cordon_json *cordon_json_get(const cordon_json *object, const char *key) {
    json_member *member = find(object, key);
    return member ? member->value : NULL;
}

size_t cordon_json_count(const cordon_json *value) {
    return value ? value->count : 0;
}

cordon_json *cordon_json_at(const cordon_json *value, size_t index) {
    return index < cordon_json_count(value) ? value->members[index].value : NULL;
}

const char *cordon_json_key(const cordon_json *value, size_t index) {
    if (cordon_json_type_of(value) != CORDON_JSON_OBJECT || index >= value->count) return NULL;
    cordon_bytes key = value->members[index].key;
    return strlen(key.data) == key.size ? key.data : cordon_terminate_(key.data, key.size);
}

cordon_bytes cordon_json_bytes(const cordon_json *value) {
    return cordon_json_type_of(value) == CORDON_JSON_STRING ? value->text : (cordon_bytes){0};
}

const char *cordon_json_string(const cordon_json *value) {
    cordon_bytes text = cordon_json_bytes(value);
    return text.data && strlen(text.data) == text.size ? text.data : NULL;
}

double cordon_json_number(const cordon_json *value, double fallback) {
    return cordon_json_type_of(value) == CORDON_JSON_NUMBER ? strtod(value->text.data, NULL) : fallback;
}

int64_t cordon_json_integer(const cordon_json *value, int64_t fallback) {
    if (cordon_json_type_of(value) != CORDON_JSON_NUMBER) return fallback;
    char *end;
    errno = 0;
    int64_t whole = strtoll(value->text.data, &end, 10);
    if (!*end) return errno ? fallback : whole;
    // JSON Schema counts 1.0 and 1e3 as integers too. A double holds them exactly below 2^53.
    double number = strtod(value->text.data, NULL);
    return fabs(number) < 0x1p53 && number == trunc(number) ? (int64_t)number : fallback;
}

bool cordon_json_boolean(const cordon_json *value, bool fallback) {
    return cordon_json_type_of(value) == CORDON_JSON_BOOLEAN ? value->text.data[0] == 't' : fallback;
}

cordon_json *cordon_json_new_(cordon_json_type type, cordon_bytes text) {
    cordon_json *value = cordon_alloc(sizeof *value);
    *value = (cordon_json){.type = type, .text = text};
    return value;
}

cordon_json *cordon_json_new_object(void) {
    return cordon_json_new_(CORDON_JSON_OBJECT, (cordon_bytes){0});
}

cordon_json *cordon_json_new_array(void) {
    return cordon_json_new_(CORDON_JSON_ARRAY, (cordon_bytes){0});
}

cordon_json *cordon_json_new_string(const char *text) {
    return text ? cordon_json_new_(CORDON_JSON_STRING, cordon_copy_(text, strlen(text))) : NULL;
}

cordon_json *cordon_json_new_integer(int64_t number) {
    return cordon_json_new_(CORDON_JSON_NUMBER, cordon_bytes_of(cordon_format("%" PRId64, number)));
}

cordon_json *cordon_json_new_number(double number) {
    if (!isfinite(number)) return NULL;
    // 17 digits always read back as the same double, but would write 0.1 as 0.10000000000000001.
    const char *text;
    int digits = 15;
    do {
        text = cordon_format("%.*g", digits, number);
    } while (digits++ < 17 && strtod(text, NULL) != number);
    return cordon_json_new_(CORDON_JSON_NUMBER, cordon_bytes_of(text));
}

cordon_json *cordon_json_new_boolean(bool truth) {
    return cordon_json_new_(CORDON_JSON_BOOLEAN, cordon_bytes_of(truth ? "true" : "false"));
}

void cordon_json_add_(cordon_json *parent, cordon_bytes key, cordon_json *value) {
    parent->members = cordon_grow_(parent->members, parent->count, &parent->capacity, sizeof(json_member));
    parent->members[parent->count++] = (json_member){key, value};
}

cordon_json *cordon_json_set(cordon_json *object, const char *key, cordon_json *value) {
    json_member *member = find(object, key);
    if (member) {
        member->value = value;
    } else if (cordon_json_type_of(object) == CORDON_JSON_OBJECT && key) {
        cordon_json_add_(object, cordon_copy_(key, strlen(key)), value);
    } else {
        cordon_raise_("cordon_json_set needs an object and a key");
    }
    return object;
}

cordon_json *cordon_json_push(cordon_json *array, cordon_json *value) {
    if (cordon_json_type_of(array) == CORDON_JSON_ARRAY) cordon_json_add_(array, (cordon_bytes){0}, value);
    else cordon_raise_("cordon_json_push needs an array");
    return array;
}
