/* The holes of every label at once. A label's holes are the parts that lose their way to the outside when its
 * own are taken out of the graph of parts. The labels are halved again and again, and contacts that the half
 * in hand has no share in are joined once for all of it, so each contact is handled once for each halving. */
#include "core/sorting.h"
#include "ops/parts/parts.h"

typedef struct contact {
    u32 a, b;
} contact;

typedef struct node {
    u32 run, label;
    u32 parent, size, next; /* of its set, whose members form a ring */
    u32 hole_size, seen;    /* the parts in its smallest hole so far; the last label to look at its set */
} node;

typedef struct graph {
    node *nodes; /* the first is the outside */
    u32 *joined; /* the roots that were hung on others, to undo */
    int64_t joined_count;
    u32 *fills; /* for each run that is a root */
} graph;

static u32 find(const graph *self, u32 at) {
    while (self->nodes[at].parent != at)
        at = self->nodes[at].parent;
    return at;
}

static void swap_rings(node *a, node *b) {
    const u32 next = a->next;
    a->next = b->next;
    b->next = next;
}

static void join(graph *self, contact touch) {
    const u32 a = find(self, touch.a), b = find(self, touch.b);
    if (a == b)
        return;
    const u32 small = self->nodes[a].size < self->nodes[b].size ? a : b, large = a ^ b ^ small;
    self->nodes[small].parent = large;
    self->nodes[large].size += self->nodes[small].size;
    swap_rings(&self->nodes[a], &self->nodes[b]);
    self->joined[self->joined_count++] = small;
}

static void undo(graph *self, int64_t count) {
    while (self->joined_count > count) {
        const u32 small = self->joined[--self->joined_count];
        node *own = &self->nodes[small], *large = &self->nodes[own->parent];
        large->size -= own->size;
        swap_rings(own, large);
        own->parent = small;
    }
}

/* Where holes nest, the innermost label fills. */
static void fill_holes_of(graph *self, u32 label, const contact *contacts, int64_t count) {
    const u32 outside = find(self, 0);
    for (int64_t i = 0; i < count; i++) {
        const u32 root =
            find(self, self->nodes[contacts[i].a].label == label ? contacts[i].b : contacts[i].a);
        node *hole = &self->nodes[root];
        if (root == outside || hole->seen == label)
            continue;
        hole->seen = label;
        u32 at = root;
        do {
            node *own = &self->nodes[at];
            if (!own->label && hole->size < own->hole_size) {
                own->hole_size = hole->size;
                self->fills[own->run] = label;
            }
            at = own->next;
        } while (at != root);
    }
}

/* Joins the contacts that no label from `low` to `high` has a share in, and goes on with the others.
 * NOLINTNEXTLINE(misc-no-recursion): the range halves */
static void search(graph *self, u32 low, u32 high, contact *contacts, int64_t count) {
    const int64_t joined = self->joined_count;
    int64_t shared = 0;
    for (int64_t i = 0; i < count; i++) {
        const contact own = contacts[i];
        if (self->nodes[own.a].label - low <= high - low || self->nodes[own.b].label - low <= high - low) {
            contacts[i] = contacts[shared];
            contacts[shared++] = own;
        }
    }
    for (int64_t i = shared; shared && i < count; i++)
        join(self, contacts[i]);
    if (low == high) {
        fill_holes_of(self, low, contacts, shared);
    } else if (shared) {
        search(self, low, low + (high - low) / 2, contacts, shared);
        search(self, low + (high - low) / 2 + 1, high, contacts, shared);
    }
    undo(self, joined);
}

/* Turns the listed pairs of runs into contacts of nodes, each once. */
static int64_t tidy_contacts(u32 *pairs, int64_t count, const u32 *node_of_run, u64 *spare) {
    u64 *keys = spare + count, recent[1024] = {0};
    int64_t kept = 0, distinct = 0;
    for (int64_t i = 0; i < count; i++) {
        const u64 a = node_of_run[pairs[2 * i]],
                  b = pairs[2 * i + 1] == MV_OUTSIDE ? 0 : node_of_run[pairs[2 * i + 1]],
                  key = a > b ? a << 32 | b : b << 32 | a;
        u64 *slot = &recent[key * 0x9E3779B97F4A7C15 >> 54];
        if (*slot != key)
            keys[kept++] = *slot = key;
    }
    mv_sort_keys(keys, spare, kept);
    for (int64_t i = 0; i < kept; i++)
        if (!i || keys[i] != keys[i - 1])
            ((contact *)pairs)[distinct++] = (contact){(u32)(keys[i] >> 32), (u32)keys[i]};
    return distinct;
}

static void fill_with(const mv_parts *parts, mv_scope *host) {
    mv_scope *scope = parts->scope;
    u32 listed, count = 1, highest = 1;
    u32 *pairs = mv_fetched(scope, host, mv_list_contacts(parts, &listed));
    const u32 *values = mv_fetched(scope, host, parts->values),
              *sizes = mv_fetched(scope, host, parts->sizes);
    if (mv_scope_status(scope))
        return;
    for (u32 run = 0; run < parts->runs; run++)
        count += sizes[run] > 0;
    u64 *spare = mv_scope_alloc(host, (2 * (size_t)listed + 1) * sizeof(u64)).host;
    graph self = {.nodes = mv_scope_alloc(host, count * sizeof(node)).host,
                  .joined = mv_words(host, count).host,
                  .fills = mv_filled_words(host, parts->runs, 0).host};
    if (!mv_scope_note(scope, mv_scope_status(host)))
        return;
    self.nodes[0] = (node){.size = 1};
    for (u32 run = 0, at = 1; run < parts->runs; run++)
        if (sizes[run]) {
            self.nodes[at] = (node){run, values[run], at, 1, at, UINT32_MAX, 0};
            self.fills[run] = at++;
            highest = values[run] > highest ? values[run] : highest;
        }
    const int64_t contacts = tidy_contacts(pairs + 2, listed, self.fills, spare);
    memset(self.fills, 0, parts->runs * sizeof(u32));
    search(&self, 1, highest, (contact *)(pairs + 2), contacts);
    mv_fill_background(parts, mv_scope_constant(scope, self.fills, parts->runs * sizeof(u32)));
}

void mv_fill_holes_of_labels(const mv_parts *parts) {
    mv_scope host = mv_scope_on(parts->scope->context, NULL);
    fill_with(parts, &host);
    mv_scope_close(&host);
}
