#include "ranks.h"

#include <limits.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

int rank, ranks;

static int64_t bytes_of(const cumat_matrix *matrix)
{
    const cumat_layout layout = cumat_matrix_layout(matrix);
    return layout.count * layout.rows * layout.cols * cumat_type_size(cumat_matrix_type(matrix));
}

#ifdef CUMAT_WITH_NCCL
#include <nccl.h>

static ncclComm_t gpus;

static void must_nccl(ncclResult_t result)
{
    if (result != ncclSuccess)
        give_up("NCCL failed: %s", ncclGetErrorString(result));
}

static bool open_nccl(int ordinal)
{
    ncclUniqueId id;
    if (rank == 0)
        must_nccl(ncclGetUniqueId(&id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (cudaSetDevice(ordinal) != cudaSuccess)
        give_up("cannot make cuda:%d the current device", ordinal);
    must_nccl(ncclCommInitRank(&gpus, ranks, id, rank));
    return true;
}

static bool gather_with_nccl(cumat_matrix *own, cumat_matrix *all)
{
    if (gpus)
        must_nccl(ncclAllGather(cumat_matrix_data(own), cumat_matrix_data(all), (size_t)bytes_of(own), ncclChar, gpus,
                                cumat_context_stream(context)));
    return gpus != NULL;
}

static void close_nccl(void)
{
    if (gpus)
        must_nccl(ncclCommDestroy(gpus));
}
#else
#define open_nccl(ordinal) false
#define gather_with_nccl(own, all) false
#define close_nccl()
#endif

static int rank_on_machine(void)
{
    MPI_Comm machine;
    int place = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &place);
    MPI_Comm_free(&machine);
    return place;
}

/* MPI ends all the ranks if one of its calls fails, or if one rank exits early. */
void join_ranks(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (rank > 0 && !freopen("/dev/null", "w", stdout))
        give_up("cannot silence rank %d", rank);

    const char *named = getenv("CUMAT_DEVICE");
    const int place = rank_on_machine();
    const int gpu_count = !named || !*named || strcmp(named, "cuda") == 0 ? cumat_gpu_count() : 0;
    char device[32];
    snprintf(device, sizeof device, "cuda:%d", gpu_count > 0 ? place % gpu_count : 0);
    open_context(gpu_count > 0 ? device : NULL);

    int all_have_gpus = place < gpu_count;
    MPI_Allreduce(MPI_IN_PLACE, &all_have_gpus, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    printf("%d rank%s over %s\n", ranks, ranks > 1 ? "s" : "", all_have_gpus && open_nccl(place) ? "NCCL" : "MPI");
}

/* On the CPU a mapping copies nothing. */
void gather(cumat_matrix *own, cumat_matrix *all)
{
    if (gather_with_nccl(own, all))
        return;
    if (bytes_of(own) > INT_MAX)
        give_up("MPI cannot gather %" PRId64 " bytes from each rank", bytes_of(own));
    const int bytes = (int)bytes_of(own);
    void *from = NULL;
    void *to = NULL;
    must(cumat_matrix_map(own, CUMAT_READ, &from));
    must(cumat_matrix_map(all, CUMAT_WRITE, &to));
    MPI_Allgather(from, bytes, MPI_BYTE, to, bytes, MPI_BYTE, MPI_COMM_WORLD);
    must(cumat_matrix_unmap(own));
    must(cumat_matrix_unmap(all));
}

void leave_ranks(cumat_matrix *const *parameters)
{
    const uint64_t own = checksum_of(parameters);
    uint64_t first = own;
    MPI_Bcast(&first, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    int alike = own == first;
    MPI_Allreduce(MPI_IN_PLACE, &alike, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("%d of %d replicas have the bits of rank 0\n", alike, ranks);
    report(parameters);
    close_nccl();
    MPI_Finalize();
    if (alike != ranks)
        exit(EXIT_FAILURE);
}
