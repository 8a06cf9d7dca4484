/* The grammar, by recursive descent:
 *
 *   or         = and {OR and}
 *   and        = not {AND not}
 *   not        = NOT not | predicate
 *   predicate  = sum [comparison sum | [NOT] BETWEEN sum AND sum | IS [NOT] NULL
 *                     | [NOT] IN "(" literal {"," literal} ")" | [NOT] LIKE string [ESCAPE string]]
 *   sum        = product {("+" | "-") product}
 *   product    = factor {("*" | "/") factor}
 *   factor     = ("+" | "-") factor | "(" or ")" | name | literal
 *
 * After a mistake the lexer gives only the end, so each rule still returns a node. */
#include "core/selector_list.h"
#include "core/selector_token.h"
#include "core/selector_tree.h"

/* What the text alone tells of a value. A name can be anything. */
typedef enum { ANYTHING, CONDITION, NUMBER, STRING } static_type;

static const char *const type_names[] = {
    [CONDITION] = "a condition", [NUMBER] = "a number", [STRING] = "a string"};

typedef struct {
    hf_node *node;
    static_type type;
    const char *start;
} expression;

typedef struct {
    hf_lexer lexer;
    GPtrArray *nodes;
    hf_bytes slots[HF_NAME_SLOTS];
    size_t searches;
    int depth;
} parser;

typedef expression rule(parser *self);

static rule parse_or, parse_factor;

static const char *here(const parser *self)
{
    return self->lexer.token.source.data;
}

static bool looking_at(const parser *self, hf_token_kind kind)
{
    return self->lexer.token.kind == kind;
}

static hf_token take(parser *self)
{
    hf_token token = self->lexer.token;
    hf_lexer_advance(&self->lexer);
    return token;
}

static bool take_if(parser *self, hf_token_kind kind)
{
    bool found = looking_at(self, kind);
    if (found)
        take(self);
    return found;
}

static void fail_expecting(parser *self, const char *wanted)
{
    hf_bytes found =
        looking_at(self, HF_TOKEN_END) ? HF_LITERAL("the end") : self->lexer.token.source;
    bool quoted = *found.data == '"';
    hf_lexer_fail(&self->lexer, here(self), "expected %s, found %.*s%s", wanted, HF_SHOW(found),
                  quoted ? "; strings take single quotes" : "");
}

static hf_token expect(parser *self, hf_token_kind kind, const char *wanted)
{
    if (!looking_at(self, kind))
        fail_expecting(self, wanted);
    return take(self);
}

static hf_node *typed(parser *self, expression operand, static_type wanted)
{
    if (operand.type != ANYTHING && operand.type != wanted)
        hf_lexer_fail(&self->lexer, operand.start, "expected %s, found %s", type_names[wanted],
                      type_names[operand.type]);
    return operand.node;
}

static hf_node *add_node(parser *self, hf_node node)
{
    hf_node *added = g_memdup2(&node, sizeof node);
    g_ptr_array_add(self->nodes, added);
    return added;
}

static hf_node *add_operator(parser *self, hf_node_kind kind, hf_node *operands)
{
    return add_node(self, (hf_node){.kind = kind, .operands = operands});
}

static hf_node *add_literal(parser *self, hf_value value)
{
    return add_node(self, (hf_node){.kind = HF_NODE_LITERAL, .literal = value});
}

static hf_node *add_name(parser *self, hf_bytes name)
{
    size_t slot = 0;
    while (slot < HF_NAME_SLOTS && self->slots[slot].data &&
           !hf_bytes_equal(self->slots[slot], name))
        slot++;
    if (slot < HF_NAME_SLOTS)
        self->slots[slot] = name;
    return add_node(self, (hf_node){.kind = HF_NODE_NAME, .name = name, .slot = slot});
}

static hf_node *negate_if(parser *self, bool negated, hf_node *condition)
{
    return negated ? add_operator(self, HF_NODE_NOT, condition) : condition;
}

/* Every cycle in the grammar passes through here, which bounds the recursion. */
static expression parse_nested(parser *self, const char *start, rule *inner)
{
    if (++self->depth > HF_SELECTOR_MAX_DEPTH)
        hf_lexer_fail(&self->lexer, start, "parentheses, NOT and signs may nest at most %d deep",
                      HF_SELECTOR_MAX_DEPTH);
    expression nested = inner(self);
    self->depth--;
    return nested;
}

/* Takes a sign if there is one, and returns whether it was a minus. */
static bool parse_sign(parser *self)
{
    return looking_at(self, HF_TOKEN_PLUS_MINUS) && *take(self).source.data == '-';
}

static hf_value parse_number(parser *self, bool negative, const char *wanted)
{
    hf_value value = {.type = HF_INT};
    hf_token token = expect(self, HF_TOKEN_NUMBER, wanted);
    const char *problem =
        token.kind == HF_TOKEN_NUMBER ? hf_numeral_value(token.numeral, negative, &value) : NULL;
    if (problem)
        hf_lexer_fail(&self->lexer, token.source.data, "%.*s %s", HF_SHOW(token.source), problem);
    return value;
}

static hf_value parse_string(parser *self, const char *wanted)
{
    return (hf_value){.type = HF_STRING, .string = expect(self, HF_TOKEN_STRING, wanted).content};
}

static expression parse_signed(parser *self)
{
    const char *start = here(self);
    bool negative = parse_sign(self);
    if (looking_at(self, HF_TOKEN_NUMBER))
        return (expression){add_literal(self, parse_number(self, negative, "")), NUMBER, start};
    /* A product with 1 or -1 promotes, wraps and treats -0.0 just as the sign does. */
    hf_node *sign = add_literal(self, (hf_value){.type = HF_INT, .integer = negative ? -1 : 1});
    sign->next = typed(self, parse_nested(self, start, parse_factor), NUMBER);
    sign->next->operation = '*';
    return (expression){add_operator(self, HF_NODE_ARITHMETIC, sign), NUMBER, start};
}

static expression parse_parentheses(parser *self)
{
    const char *start = take(self).source.data;
    expression inner = parse_nested(self, start, parse_or);
    expect(self, HF_TOKEN_CLOSE, "an operator or )");
    return (expression){inner.node, inner.type, start};
}

static expression parse_factor(parser *self)
{
    const char *start = here(self);
    switch (self->lexer.token.kind) {
    case HF_TOKEN_OPEN:
        return parse_parentheses(self);
    case HF_TOKEN_PLUS_MINUS:
    case HF_TOKEN_NUMBER:
        return parse_signed(self);
    case HF_TOKEN_NAME:
        return (expression){add_name(self, take(self).content), ANYTHING, start};
    case HF_TOKEN_STRING:
        return (expression){add_literal(self, parse_string(self, "")), STRING, start};
    case HF_TOKEN_TRUE:
    case HF_TOKEN_FALSE: {
        hf_value truth = {.type = HF_BOOLEAN, .boolean = take(self).kind == HF_TOKEN_TRUE};
        return (expression){add_literal(self, truth), CONDITION, start};
    }
    case HF_TOKEN_NULL:
        hf_lexer_fail(&self->lexer, start, "NULL is not a value; write IS NULL or IS NOT NULL");
        break;
    default:
        fail_expecting(self, "a name, a value or (");
    }
    return (expression){add_literal(self, (hf_value){.type = HF_NULL}), ANYTHING, start};
}

static expression parse_chain(parser *self, rule *operand, hf_token_kind joint, hf_node_kind kind)
{
    expression first = operand(self);
    if (!looking_at(self, joint))
        return first;
    static_type type = kind == HF_NODE_ARITHMETIC ? NUMBER : CONDITION;
    for (hf_node *last = typed(self, first, type); looking_at(self, joint); last = last->next) {
        char operation = *take(self).source.data;
        last->next = typed(self, operand(self), type);
        last->next->operation = operation;
    }
    return (expression){add_operator(self, kind, first.node), type, first.start};
}

static expression parse_product(parser *self)
{
    return parse_chain(self, parse_factor, HF_TOKEN_TIMES_DIVIDE, HF_NODE_ARITHMETIC);
}

static expression parse_sum(parser *self)
{
    return parse_chain(self, parse_product, HF_TOKEN_PLUS_MINUS, HF_NODE_ARITHMETIC);
}

/* Advice for when order-id was meant as a name and read as a subtraction. */
static const char *hyphen_advice(expression operand)
{
    const hf_node *first = operand.node->kind == HF_NODE_ARITHMETIC ? operand.node->operands : NULL;
    bool likely = first && first->kind == HF_NODE_NAME && first->next->operation == '-';
    return likely ? "; write a name that has a hyphen between double quotes" : "";
}

static void check_equality(parser *self, expression left, expression right)
{
    if (left.type != ANYTHING && right.type != ANYTHING && left.type != right.type)
        hf_lexer_fail(&self->lexer, right.start, "cannot compare %s with %s%s",
                      type_names[left.type], type_names[right.type], hyphen_advice(left));
    /* In `id = "order-17"` the quotes are needed for a name, but a string is far more likely. */
    if (left.type == ANYTHING && *left.start != '"' && right.node->kind == HF_NODE_NAME &&
        *right.start == '"')
        hf_lexer_fail(&self->lexer, right.start,
                      "strings take single quotes: write '%.*s'; if it is a name, put it on the "
                      "left of the comparison",
                      HF_SHOW(right.node->name));
}

static hf_node *parse_comparison(parser *self, expression left)
{
    hf_token comparison = take(self);
    expression right = parse_sum(self);
    bool numbers = (left.type == ANYTHING || left.type == NUMBER) &&
                   (right.type == ANYTHING || right.type == NUMBER);
    if (comparison.accepts & (HF_SAME | HF_DIFFERENT))
        check_equality(self, left, right);
    else if (!numbers)
        hf_lexer_fail(&self->lexer, comparison.source.data,
                      "%.*s compares only numbers; strings and booleans take = and <>",
                      HF_SHOW(comparison.source));
    left.node->next = right.node;
    hf_node *node = add_operator(self, HF_NODE_COMPARISON, left.node);
    node->accepts = comparison.accepts;
    return node;
}

static hf_node *parse_between(parser *self, expression left, bool negated)
{
    hf_node *tested = typed(self, left, NUMBER);
    hf_node *low = typed(self, parse_sum(self), NUMBER);
    expect(self, HF_TOKEN_AND, "AND");
    low->next = typed(self, parse_sum(self), NUMBER);
    tested->next = low;
    return add_operator(self, negated ? HF_NODE_NOT_BETWEEN : HF_NODE_BETWEEN, tested);
}

static hf_node *add_test_of_name(parser *self, hf_node_kind kind, expression left, const char *word)
{
    if (left.type != ANYTHING)
        hf_lexer_fail(&self->lexer, left.start, "expected a name before %s, found %s%s", word,
                      type_names[left.type], hyphen_advice(left));
    return add_operator(self, kind, left.node);
}

static hf_node *parse_in(parser *self, expression left)
{
    hf_node *node = add_test_of_name(self, HF_NODE_IN, left, "IN");
    node->list = g_array_new(false, false, sizeof(hf_value));
    expect(self, HF_TOKEN_OPEN, "(");
    do {
        hf_value literal = looking_at(self, HF_TOKEN_STRING)
                               ? parse_string(self, "")
                               : parse_number(self, parse_sign(self), "a string or a number");
        g_array_append_val(node->list, literal);
    } while (take_if(self, HF_TOKEN_COMMA));
    expect(self, HF_TOKEN_CLOSE, "a comma or )");
    hf_list_sort(node->list);
    return node;
}

static hf_bytes parse_escape(parser *self)
{
    if (!take_if(self, HF_TOKEN_ESCAPE))
        return HF_LITERAL("");
    hf_token escape = expect(self, HF_TOKEN_STRING, "a character in single quotes");
    if (g_utf8_strlen(escape.content.data, (gssize)escape.content.size) != 1)
        hf_lexer_fail(&self->lexer, escape.source.data, "ESCAPE takes exactly one character");
    return escape.content;
}

static hf_node *parse_like(parser *self, expression left)
{
    hf_node *node = add_test_of_name(self, HF_NODE_LIKE, left, "LIKE");
    hf_token pattern = expect(self, HF_TOKEN_STRING, "a pattern in single quotes");
    hf_bytes escape = parse_escape(self);
    const char *problem = NULL;
    node->like = hf_like_new(pattern.content, escape, &self->searches, &problem);
    if (!node->like)
        hf_lexer_fail(&self->lexer, pattern.source.data, "%s", problem);
    return node;
}

static hf_node *parse_is_null(parser *self, expression left)
{
    hf_node *node = add_test_of_name(self, HF_NODE_IS_NULL, left, "IS");
    bool negated = take_if(self, HF_TOKEN_NOT);
    expect(self, HF_TOKEN_NULL, negated ? "NULL" : "NULL or NOT NULL");
    return negate_if(self, negated, node);
}

/* What a predicate says of left; NULL if it ends there. */
static hf_node *parse_test(parser *self, expression left)
{
    if (looking_at(self, HF_TOKEN_COMPARISON))
        return parse_comparison(self, left);
    if (take_if(self, HF_TOKEN_IS))
        return parse_is_null(self, left);
    bool negated = take_if(self, HF_TOKEN_NOT);
    if (take_if(self, HF_TOKEN_BETWEEN))
        return parse_between(self, left, negated);
    if (take_if(self, HF_TOKEN_IN))
        return negate_if(self, negated, parse_in(self, left));
    if (take_if(self, HF_TOKEN_LIKE))
        return negate_if(self, negated, parse_like(self, left));
    if (negated)
        fail_expecting(self, "BETWEEN, IN or LIKE after NOT");
    return NULL;
}

static expression parse_predicate(parser *self)
{
    expression left = parse_sum(self);
    hf_node *test = parse_test(self, left);
    if (looking_at(self, HF_TOKEN_COMPARISON))
        hf_lexer_fail(&self->lexer, here(self), "comparisons do not chain; join them with AND");
    return test ? (expression){test, CONDITION, left.start} : left;
}

static expression parse_not(parser *self)
{
    const char *start = here(self);
    if (!take_if(self, HF_TOKEN_NOT))
        return parse_predicate(self);
    hf_node *operand = typed(self, parse_nested(self, start, parse_not), CONDITION);
    return (expression){add_operator(self, HF_NODE_NOT, operand), CONDITION, start};
}

static expression parse_and(parser *self)
{
    return parse_chain(self, parse_not, HF_TOKEN_AND, HF_NODE_AND);
}

static expression parse_or(parser *self)
{
    return parse_chain(self, parse_and, HF_TOKEN_OR, HF_NODE_OR);
}

static void free_node(void *data)
{
    hf_node *node = data;
    if (node->kind == HF_NODE_IN)
        g_array_unref(node->list);
    else if (node->kind == HF_NODE_LIKE)
        hf_like_free(node->like);
    g_free(node);
}

bool hf_selector_build_tree(hf_selector *selector, hf_err *err)
{
    selector->contents = g_string_sized_new(selector->text->len);
    selector->nodes = g_ptr_array_new_with_free_func(free_node);
    parser self = {.nodes = selector->nodes};
    hf_lexer_start(&self.lexer, hf_bytes_of(selector->text), selector->contents, err);
    if (looking_at(&self, HF_TOKEN_END))
        hf_lexer_fail(&self.lexer, selector->text->str, "it is empty; write a condition");
    expression whole = parse_or(&self);
    expect(&self, HF_TOKEN_END, "an operator or the end");
    selector->root = typed(&self, whole, CONDITION);
    return !self.lexer.failed;
}
