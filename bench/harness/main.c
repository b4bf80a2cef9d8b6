/* cumat-bench: the command line. docs/performance.md gives the method. */
#include "harness/table.h"
#include "ops/comparison.h"
#include "peers/platform.h"
#include "peers/platform_cpu.h"

#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: cumat-bench [OPTION...]\n"
    "Times libcumat beside the vendor's calls. With no options: a short table of batched GEMM in f32.\n"
    "\n"
    "  --op NAME[,NAME...]  batched (the default), batched16 (the same in 16 bits), lopsided (a side over 64),\n"
    "                       sweep (every size to 128), large (large products), overhead (host time of a call),\n"
    "                       grouped (grouped GEMM), reduce (sums of products), sum (sums of matrices),\n"
    "                       bag (pooled rows), bag-step (an optimiser's step from their gradient),\n"
    "                       select (updates of selected rows), short (the same from short lists),\n"
    "                       gather (selection of rows),\n"
    "                       spmm (sparse products), fresh (the same with a new matrix for each call),\n"
    "                       narrow (a few dense columns), pruned (a few percent full), sampled (SDDMM),\n"
    "                       softmax, norm (layer norm), stream (the calls that pass over their operands once)\n"
    "  --op cpu             the CPU's products in f32 and f64, with the mean and the worst of each group:\n"
    "                       cpu-batched, cpu-list (small batches and prepared lists, beside libxsmm),\n"
    "                       cpu-reduce (their sums, beside the batch), cpu-large, cpu-vector (large\n"
    "                       products and those of one row or column, beside OpenBLAS), all on one thread;\n"
    "                       and cpu-threads (two threads beside one). Each of these names runs alone too\n"
    "  --full               every operation but the cpu ones, and every shape and type, unless other\n"
    "                       options narrow them\n"
    "  --runs COUNT         run it all so many times, and report each figure's median\n"
    "  --shape MxNxK        a shape of your own for products; for sum, ROWSxCOLSxITEMS;\n"
    "                       for select and gather, INDICESxWIDTHxROWS; for the sparse ones, ROWSxCOLSxPER_ROW;\n"
    "                       for bag and bag-step, BAGSxWIDTHxROWS; for softmax, norm and stream, ROWSxCOLSx1\n"
    "  --indices zipf|uniform|same   how that shape's indices are drawn\n"
    "  --batch COUNT        items in each batch; for the sparse ones, the dense matrix's free size;\n"
    "                       for grouped, the groups; for bag and bag-step, a bag's length\n"
    "  --trans NN|NT|TN|TT  transposes of a and b\n"
    "  --type f32|f64|tf32|f16|bf16   the last two are for products and norm; tf32 is f32 with TF32 allowed\n"
    "  --route auto|own|vendor\n"
    "  --device cpu|cuda|cuda:N   default: $CUMAT_DEVICE, else the first GPU, else the CPU\n"
    "  --threads COUNT      on the CPU, for libcumat and OpenBLAS alike; default: their own defaults.\n"
    "                       cpu-threads compares so many with one, and the other cpu ones ignore it\n"
    "  --tsv                tab-separated rows of op, shape, who and microseconds\n"
    "  --help\n";

/* The comparisons of the CPU's products come last, and the name "cpu" after them stands for them all. */
static const char *const operation_names[] = {
    "batched",    "sweep",     "overhead",   "batched16",   "lopsided", "reduce",  "sum",         "select",
    "gather",     "spmm",      "fresh",      "softmax",     "norm",     "stream",  "large",       "grouped",
    "bag",        "bag-step",  "short",      "narrow",      "pruned",   "sampled", "cpu-batched", "cpu-list",
    "cpu-reduce", "cpu-large", "cpu-vector", "cpu-threads", "cpu",      NULL};
static void (*const operations[])(const bench_state *) = {
    bench_batched,    bench_sweep,     bench_overhead,   bench_batched16,  bench_lopsided,    bench_reduce,
    bench_sum,        bench_select,    bench_gather,     bench_sparse,     bench_fresh,       bench_softmax,
    bench_norm,       bench_stream,    bench_large,      bench_grouped,    bench_bag,         bench_bag_step,
    bench_short,      bench_narrow,    bench_pruned,     bench_sampled,    bench_cpu_batched, bench_cpu_list,
    bench_cpu_reduce, bench_cpu_large, bench_cpu_vector, bench_cpu_threads};
enum { SWEEP = 1 << 1, OVERHEAD = 1 << 2, BATCHED16 = 1 << 3, SHORT = 1 << 18, CPU_BATCHED = 1 << 22 };
enum { ON_ANY_DEVICE = CPU_BATCHED - 1, CPU_ONLY = (1 << LENGTH(operations)) - CPU_BATCHED };

const char *const precision_names[] = {"f32", "f64", "tf32", "f16", "bf16", NULL};
const char *const index_laws[] = {"zipf", "uniform", "same", NULL};

void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("cumat-bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void must(cumat_status status)
{
    if (status != CUMAT_OK)
        die("%s", cumat_last_error());
}

void *allocate(int64_t count, size_t size)
{
    void *memory = calloc((size_t)count, size);
    if (!memory)
        die("out of host memory");
    return memory;
}

void flush_output(void)
{
    if (fflush(stdout) != 0)
        die("cannot write the results");
}

static int parse_choice(const char *option, const char *text, const char *const *choices)
{
    for (int i = 0; choices[i]; i++) {
        if (strcmp(text, choices[i]) == 0)
            return i;
    }
    die("--%s cannot be \"%s\": see --help", option, text);
}

/* `count` numbers with an x between them. The peers count in int. */
static void parse_sizes(const char *option, const char *text, int64_t *const *sizes, int count)
{
    const char *rest = text;
    for (int i = 0; i < count; i++) {
        char *end = NULL;
        *sizes[i] = strtoll(rest, &end, 10);
        if (*sizes[i] < 1 || *sizes[i] > INT_MAX || *end != (i + 1 < count ? 'x' : '\0'))
            die("--%s cannot be \"%s\": it takes %s from 1 to %d", option, text,
                count == 1 ? "a number" : "MxNxK, each", INT_MAX);
        rest = end + 1;
    }
}

/* A bit for each operation. */
static unsigned parse_operations(char *text)
{
    unsigned chosen = 0;
    while (text)
        chosen |= 1U << parse_choice("op", strsep(&text, ","), operation_names);
    return chosen;
}

static unsigned parse_options(options *o, int argc, char **argv)
{
    static const struct option known[] = {
        {"op", required_argument, NULL, 'o'},      {"full", no_argument, NULL, 'f'},
        {"shape", required_argument, NULL, 's'},   {"batch", required_argument, NULL, 'b'},
        {"trans", required_argument, NULL, 'x'},   {"type", required_argument, NULL, 't'},
        {"route", required_argument, NULL, 'r'},   {"device", required_argument, NULL, 'd'},
        {"tsv", no_argument, NULL, 'v'},           {"indices", required_argument, NULL, 'i'},
        {"help", no_argument, NULL, 'h'},          {"runs", required_argument, NULL, 'n'},
        {"threads", required_argument, NULL, 'j'}, {NULL, 0, NULL, 0}};
    unsigned chosen = 0;
    o->runs = 1;
    for (int code = 0; (code = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        switch (code) {
        case 'o':
            chosen |= parse_operations(optarg);
            break;
        case 'f':
            o->full = true;
            break;
        case 's':
            parse_sizes("shape", optarg, (int64_t *[]){&o->m, &o->n, &o->k}, 3);
            break;
        case 'b':
            parse_sizes("batch", optarg, (int64_t *[]){&o->batch}, 1);
            break;
        case 'n':
            parse_sizes("runs", optarg, (int64_t *[]){&o->runs}, 1);
            break;
        case 'j':
            parse_sizes("threads", optarg, (int64_t *[]){&o->threads}, 1);
            break;
        case 'x': {
            int pair = parse_choice("trans", optarg, (const char *[]){"NN", "NT", "TN", "TT", NULL});
            o->has_transposes = true;
            o->op_a = (cumat_op)(pair / 2);
            o->op_b = (cumat_op)(pair % 2);
            break;
        }
        case 't':
            o->precisions[parse_choice("type", optarg, precision_names)] = o->has_type = true;
            break;
        case 'r':
            o->route = (cumat_route)parse_choice("route", optarg, (const char *[]){"auto", "own", "vendor", NULL});
            break;
        case 'i':
            o->law = (index_law)parse_choice("indices", optarg, index_laws);
            break;
        case 'd':
            o->device = optarg;
            break;
        case 'v':
            o->tsv = true;
            break;
        case 'h':
            fputs(usage, stdout);
            exit(EXIT_SUCCESS);
        default:
            die("see --help");
        }
    }
    if (optind < argc)
        die("\"%s\" is not an option: see --help", argv[optind]);
    for (precision kind = 0; !o->has_type && kind < PRECISIONS; kind++)
        o->precisions[kind] = kind == F32 || o->full || (kind == BF16 && (chosen & BATCHED16));
    if (o->m > 0 && (chosen & (SWEEP | OVERHEAD | SHORT)))
        die("--shape does not apply to sweep, overhead or short");
    if (chosen & 1U << LENGTH(operations))
        chosen |= CPU_ONLY;
    if (chosen & CPU_ONLY) {
        if (o->device && strcmp(o->device, "cpu") != 0)
            die("the cpu operations cannot run on %s", o->device);
        if (o->has_type && !o->precisions[F32] && !o->precisions[F64])
            die("the cpu operations take f32 or f64");
        o->device = "cpu";
    }
    if (chosen == 0)
        chosen = o->full && o->m == 0 ? ON_ANY_DEVICE : 1;
    return chosen;
}

int main(int argc, char **argv)
{
    bench_state s = {.on = &cpu_platform};
    unsigned chosen = parse_options(&s.chosen, argc, argv);
    must(cumat_context_create(&s.context, s.chosen.device));
    if (!s.chosen.device && !getenv("CUMAT_DEVICE") && cumat_gpu_problem())
        fprintf(stderr, "cumat-bench: the NVIDIA GPU cannot be used: %s.\n", cumat_gpu_problem());
    must(cumat_context_set_route(s.context, s.chosen.route));
    must(cumat_context_describe(s.context, &s.card));
#ifdef CUMAT_WITH_CUDA
    if (s.card.compute_capability > 0)
        s.on = &cuda_platform;
#endif
    if (!s.on->is_gpu && s.chosen.threads > 0) {
        must(cumat_context_set_threads(s.context, (int)s.chosen.threads));
        set_blas_threads((int)s.chosen.threads);
    }
    if (s.on->open)
        s.on->open(s.context);
    report_card(&s);
    for (s.run = 0; s.run < s.chosen.runs; s.run++) {
        if (chosen & ON_ANY_DEVICE)
            measure_ceilings(&s);
        for (int i = 0; i < LENGTH(operations); i++) {
            if (chosen & 1U << i) {
                rest(&s, 0.5);
                operations[i](&s);
                table_end();
            }
        }
    }
    report_comparisons(&s);
    if (s.on->close)
        s.on->close();
    free_random_values();
    cumat_context_destroy(s.context);
    return EXIT_SUCCESS;
}
