#include "core/selector_list.h"
#include "core/selector_number.h"
#include "core/selector_tree.h"

/* In this order AND is the minimum of its operands, OR the maximum, and NOT the negative. */
typedef enum { NO = -1, UNKNOWN, YES } truth;

typedef struct {
    hf_lookup *lookup;
    const void *subject;
    uint32_t filled; /* A bit for each slot. */
    hf_value slots[HF_NAME_SLOTS];
} evaluation;

G_STATIC_ASSERT(HF_NAME_SLOTS <= 32);

static truth known(bool condition)
{
    return condition ? YES : NO;
}

static hf_value look_up(evaluation *self, const hf_node *node)
{
    if (node->slot == HF_NAME_SLOTS)
        return self->lookup(self->subject, node->name);
    uint32_t bit = UINT32_C(1) << node->slot;
    if (!(self->filled & bit))
        self->slots[node->slot] = self->lookup(self->subject, node->name);
    self->filled |= bit;
    return self->slots[node->slot];
}

static hf_relation relate(hf_value left, hf_value right)
{
    if (left.type == HF_STRING && right.type == HF_STRING)
        return hf_bytes_equal(left.string, right.string) ? HF_SAME : HF_DIFFERENT;
    if (left.type == HF_BOOLEAN && right.type == HF_BOOLEAN)
        return left.boolean == right.boolean ? HF_SAME : HF_DIFFERENT;
    return hf_is_number(left) && hf_is_number(right) ? hf_relate_numbers(left, right) : HF_UNLIKE;
}

static truth compare(hf_value left, unsigned accepts, hf_value right)
{
    if (left.type == HF_NULL || right.type == HF_NULL)
        return UNKNOWN;
    return known(relate(left, right) & accepts);
}

static truth test_name(evaluation *self, const hf_node *node)
{
    hf_value value = look_up(self, node->operands);
    if (node->kind == HF_NODE_IS_NULL)
        return known(value.type == HF_NULL);
    if (value.type == HF_NULL)
        return UNKNOWN;
    if (node->kind == HF_NODE_IN)
        return known(hf_list_contains(node->list, value));
    return known(value.type == HF_STRING && hf_like_matches(node->like, value.string));
}

/* NOLINTBEGIN(misc-no-recursion): the parser limits the depth of the tree. */

static truth truth_of(evaluation *self, const hf_node *node);

static hf_value value_of(evaluation *self, const hf_node *node)
{
    if (node->kind == HF_NODE_LITERAL)
        return node->literal;
    if (node->kind == HF_NODE_NAME)
        return look_up(self, node);
    if (node->kind == HF_NODE_ARITHMETIC) {
        hf_value result = value_of(self, node->operands);
        for (const hf_node *operand = node->operands->next; operand; operand = operand->next)
            result = hf_calculate(result, operand->operation, value_of(self, operand));
        return result;
    }
    truth result = truth_of(self, node);
    return (hf_value){.type = result == UNKNOWN ? HF_NULL : HF_BOOLEAN, .boolean = result == YES};
}

static truth test_range(evaluation *self, const hf_node *node)
{
    hf_value value = value_of(self, node->operands);
    hf_value low = value_of(self, node->operands->next);
    hf_value high = value_of(self, node->operands->next->next);
    bool inside = node->kind == HF_NODE_BETWEEN;
    truth by_low = compare(value, inside ? HF_GREATER | HF_EQUAL : HF_LESS, low);
    truth by_high = compare(value, inside ? HF_LESS | HF_EQUAL : HF_GREATER, high);
    return inside ? MIN(by_low, by_high) : MAX(by_low, by_high);
}

/* One NO decides an AND, and one YES an OR. */
static truth test_chain(evaluation *self, const hf_node *operands, truth decisive)
{
    truth result = -decisive;
    for (const hf_node *operand = operands; operand; operand = operand->next) {
        truth term = truth_of(self, operand);
        if (term == decisive)
            return decisive;
        if (term == UNKNOWN)
            result = UNKNOWN;
    }
    return result;
}

static truth truth_of(evaluation *self, const hf_node *node)
{
    switch (node->kind) {
    case HF_NODE_COMPARISON:
        return compare(value_of(self, node->operands), node->accepts,
                       value_of(self, node->operands->next));
    case HF_NODE_BETWEEN:
    case HF_NODE_NOT_BETWEEN:
        return test_range(self, node);
    case HF_NODE_IN:
    case HF_NODE_LIKE:
    case HF_NODE_IS_NULL:
        return test_name(self, node);
    case HF_NODE_NOT:
        return -truth_of(self, node->operands);
    case HF_NODE_AND:
        return test_chain(self, node->operands, NO);
    case HF_NODE_OR:
        return test_chain(self, node->operands, YES);
    case HF_NODE_LITERAL:
    case HF_NODE_NAME:
    case HF_NODE_ARITHMETIC:
        break;
    }
    hf_value value = value_of(self, node);
    return value.type == HF_BOOLEAN ? known(value.boolean) : UNKNOWN;
}

/* NOLINTEND(misc-no-recursion) */

bool hf_selector_matches(const hf_selector *selector, hf_lookup *lookup, const void *subject)
{
    evaluation self; /* An initializer would clear the slots for every message. */
    self.lookup = lookup;
    self.subject = subject;
    self.filled = 0;
    return truth_of(&self, selector->root) == YES;
}
