/* The search for cycles, against the transitive closure of random graphs. */
#include "push/graph.h"

enum { SIZE = 12, GRAPHS = 2000 };

typedef struct {
    hf_graph graph;
    hf_vertex vertices[SIZE];
    bool edges[SIZE][SIZE];
} matrix;

static void explore(hf_graph *graph, hf_vertex *vertex)
{
    matrix *self = (matrix *)graph;
    for (int to = 0; to < SIZE; to++)
        if (self->edges[vertex - self->vertices][to])
            hf_vertex_connect(vertex, &self->vertices[to]);
}

static void close_transitively(bool reaches[SIZE][SIZE])
{
    for (int via = 0; via < SIZE; via++)
        for (int from = 0; from < SIZE; from++)
            for (int to = 0; to < SIZE; to++)
                reaches[from][to] |= reaches[from][via] && reaches[via][to];
}

static void test_random_graphs(void)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (int round = 0; round < GRAPHS; round++) {
        matrix self = {.graph.explore = explore};
        bool reaches[SIZE][SIZE] = {0};
        for (int left = round % (3 * SIZE); left > 0; left--) {
            int from = g_rand_int_range(chance, 0, SIZE);
            int to = (from + g_rand_int_range(chance, 1, SIZE)) % SIZE;
            reaches[from][to] = self.edges[from][to] = true;
        }
        close_transitively(reaches);
        for (int i = 0; i < SIZE; i++)
            g_assert_cmpint(hf_graph_is_on_cycle(&self.graph, &self.vertices[i]), ==,
                            reaches[i][i]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/graph/random_graphs", test_random_graphs);
    return g_test_run();
}
