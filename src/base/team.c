#include "base/team.h"

#include "base/memory.h"

kr_context kr_team_join(const kr_context *context, int count) {
  kr_context team = kr_context_alone(context);
  if (count == context->ranks)
    return team;
  team.has_mpi = true;
  team.ranks = context->ranks / count;
  team.rank = context->rank % team.ranks;
  team.ranks_per_node = (int)kr_min(team.ranks, context->ranks_per_node);
  team.nodes = (int)kr_divide_up(team.ranks, team.ranks_per_node);
  MPI_Comm_split(context->comm, context->rank / team.ranks, team.rank, &team.comm);
  return team;
}

void kr_team_leave(kr_context *team) {
  if (team->has_mpi)
    MPI_Comm_free(&team->comm);
}
