/* cumat-bench-files FOLDER: writes a 1 GB .npy and a Matrix Market file of ten million entries there, and times
 * loading them from the page cache onto the default device. The files are left, for other readers to be timed on. */
#include <cumat/cumat.h>

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { RUNS = 3, SIDE = 15812, SPARSE_SIDE = 1000000, PER_ROW = 10 };

static void must(cumat_status status)
{
    if (status != CUMAT_OK) {
        fprintf(stderr, "%s\n", cumat_last_error());
        exit(EXIT_FAILURE);
    }
}

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static double write_files(const char *unused)
{
    (void)unused;
    cumat_context *cpu = NULL;
    cumat_matrix *dense = NULL;
    cumat_sparse *sparse = NULL;
    const double start = now();
    must(cumat_context_create(&cpu, "cpu"));
    must(cumat_matrix_create(&dense, cpu, CUMAT_F32, SIDE, SIDE));
    must(cumat_fill(0.5, dense));
    must(cumat_matrix_save(dense, "dense.npy", CUMAT_FILE_AUTO));
    must(cumat_sparse_random(&sparse, cpu, CUMAT_F64, CUMAT_CSR, SPARSE_SIDE, SPARSE_SIDE, PER_ROW, 1));
    must(cumat_sparse_save(sparse, "sparse.mtx", CUMAT_FILE_AUTO));
    return now() - start;
}

static double read_plainly(const char *path)
{
    const double start = now();
    struct stat facts = {0};
    const int file = open(path, O_RDONLY);
    char *bytes = file >= 0 && fstat(file, &facts) == 0 ? malloc((size_t)facts.st_size) : NULL;
    if (!bytes || read(file, bytes, (size_t)facts.st_size) != facts.st_size)
        exit(EXIT_FAILURE);
    const double seconds = now() - start;
    free(bytes);
    return seconds;
}

static double load(const char *path)
{
    cumat_context *context = NULL;
    cumat_entry entry;
    must(cumat_context_create(&context, NULL));
    const double start = now();
    must(cumat_load(&entry, context, path, NULL));
    must(cumat_synchronize(context));
    return now() - start;
}

/* Each run is a process of its own, which shows its peak memory and frees it. */
static void report(const char *who, double (*work)(const char *path), const char *path, int runs)
{
    double best = INFINITY;
    struct rusage usage = {0};
    for (int i = 0; i < runs; i++) {
        int ends[2];
        double seconds = 0;
        if (pipe(ends) != 0)
            exit(EXIT_FAILURE);
        if (fork() == 0) {
            seconds = work(path);
            _exit(write(ends[1], &seconds, sizeof seconds) < 0);
        }
        close(ends[1]);
        if (read(ends[0], &seconds, sizeof seconds) != sizeof seconds || wait3(NULL, 0, &usage) < 0)
            exit(EXIT_FAILURE);
        close(ends[0]);
        best = fmin(best, seconds);
    }
    printf("%-11s %-11s %6.2f s, at most %5.0f MB\n", path, who, best, (double)usage.ru_maxrss * 1024 / 1e6);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    if (argc != 2 || chdir(argv[1]) != 0) {
        fprintf(stderr, "usage: cumat-bench-files FOLDER, which exists and has 1.5 GB free\n");
        return EXIT_FAILURE;
    }
    report("writing", write_files, "both", 1);
    report("plain read", read_plainly, "dense.npy", RUNS);
    report("cumat_load", load, "dense.npy", RUNS);
    report("cumat_load", load, "sparse.mtx", RUNS);
    return EXIT_SUCCESS;
}
