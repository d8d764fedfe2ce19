/* mivox-mpi: the same commands, with the ranks of an MPI job as their team. */
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

#include "../command.h"

enum { ASKING, LEAVING, ANSWER };

static MPI_Comm tickets;
static atomic_int_fast64_t next_ticket;
static mivox_team team = {.struct_size = sizeof team};

/* MPI's own waits spin, and would take a core from the filters. */
static void wait_quietly(MPI_Request *request, MPI_Status *status) {
    for (int done = 0, tries = 0; MPI_Test(request, &done, status) == MPI_SUCCESS && !done; tries++)
        if (tries > 100)
            nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

/* A thread of rank 0 answers, so that nobody waits for that rank to finish a file. */
static void *serve_tickets(void *unused) {
    for (int present = team.size - 1; present > 0;) {
        MPI_Request request;
        MPI_Status status;
        MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, tickets, &request);
        wait_quietly(&request, &status);
        if (status.MPI_TAG == LEAVING)
            present--;
        else
            MPI_Send(&(int64_t){next_ticket++}, 1, MPI_INT64_T, status.MPI_SOURCE, ANSWER, tickets);
    }
    return unused;
}

static int64_t take_ticket(void *user) {
    (void)user;
    int64_t ticket;
    if (team.rank == 0)
        return next_ticket++;
    MPI_Sendrecv(NULL, 0, MPI_BYTE, 0, ASKING, &ticket, 1, MPI_INT64_T, 0, ANSWER, tickets,
                 MPI_STATUS_IGNORE);
    return ticket;
}

static void sum(void *user, double *values, size_t count) {
    (void)user;
    const size_t most = 1 << 24;
    for (size_t done = 0; done < count; done += most) {
        MPI_Request request;
        MPI_Iallreduce(MPI_IN_PLACE, values + done, (int)(count - done < most ? count - done : most),
                       MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
        wait_quietly(&request, MPI_STATUS_IGNORE);
    }
}

static void meet_team(void) {
    MPI_Comm node;
    MPI_Comm_rank(MPI_COMM_WORLD, &team.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &team.size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, team.rank, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &team.node_rank);
    MPI_Comm_size(node, &team.node_size);
    MPI_Comm_free(&node);
    MPI_Comm_dup(MPI_COMM_WORLD, &tickets);
    team.take_ticket = take_ticket;
    team.sum = sum;
}

int main(int argc, char **argv) {
    int threading;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &threading);
    meet_team();
    const bool serves = team.rank == 0;
    pthread_t server;
    if (threading < MPI_THREAD_MULTIPLE ||
        (serves && pthread_create(&server, NULL, serve_tickets, NULL) != 0)) {
        (void)fputs("error: mivox-mpi needs threads, and an MPI library with MPI_THREAD_MULTIPLE\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 1);
        return 1;
    }
    const int status = run_program(argc, argv, &team);
    if (serves)
        pthread_join(server, NULL);
    else
        MPI_Send(NULL, 0, MPI_BYTE, 0, LEAVING, tickets);
    MPI_Comm_free(&tickets);
    MPI_Finalize();
    return status;
}
