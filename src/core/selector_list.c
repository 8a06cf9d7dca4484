/* Promotion makes equality intransitive: two different longs can equal the same float. So the list
 * is sorted into groups that promote alike, and a number is looked for in each. */
#include "core/selector_list.h"

#include "core/selector_number.h"

#include <stdlib.h>

typedef struct {
    hf_type group;
    hf_value value;
} probe;

static hf_type group_of(hf_value value)
{
    return hf_is_integer(value) ? HF_LONG : value.type;
}

static int compare_probe(const void *key, const void *element)
{
    const probe *wanted = key;
    const hf_value *literal = element;
    if (wanted->group != group_of(*literal))
        return wanted->group < group_of(*literal) ? -1 : 1;
    if (wanted->group == HF_STRING) {
        hf_bytes string = wanted->value.string;
        if (string.size != literal->string.size)
            return string.size < literal->string.size ? -1 : 1;
        return string.size == 0 ? 0 : memcmp(string.data, literal->string.data, string.size);
    }
    hf_relation relation = hf_relate_numbers(wanted->value, *literal);
    return relation == HF_LESS ? -1 : relation != HF_EQUAL;
}

static int compare_literals(const void *left, const void *right)
{
    const hf_value *literal = left;
    return compare_probe(&(probe){group_of(*literal), *literal}, right);
}

void hf_list_sort(GArray *list)
{
    g_array_sort(list, compare_literals);
}

static bool group_contains(const GArray *list, hf_type group, hf_value value)
{
    probe wanted = {group, value};
    return bsearch(&wanted, list->data, list->len, sizeof(hf_value), compare_probe) != NULL;
}

bool hf_list_contains(const GArray *list, hf_value value)
{
    if (value.type == HF_STRING)
        return group_contains(list, HF_STRING, value);
    return hf_is_number(value) &&
           (group_contains(list, HF_LONG, value) || group_contains(list, HF_FLOAT, value) ||
            group_contains(list, HF_DOUBLE, value));
}
