/* A client of the i-PI protocol, which speaks bohr and hartree. */
#include "command.h"
#include "socket.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

constexpr double BOHR = 0.529177210903; /* angstrom */
enum { HEADER = 12, LONGEST_INIT = 1 << 20 };

typedef struct {
  invocation *call;
  kr_potential *potential;
  int socket;
  int32_t atoms;
  double limit, largest;
  const char *frames;
  double *positions, *forces, *work;
  double energy, virial[9], cell[9];
  bool initialized, has_result;
  int64_t steps;
} client;

static kr_status check_transfer(const client *self, bool complete) {
  return complete ? KR_OK
                  : fail(self->call, KR_ERROR_INPUT, "the server left in the middle of a message");
}

static kr_status answer_status(const client *self) {
  const char *state = !self->initialized ? "NEEDINIT    "
                      : self->has_result ? "HAVEDATA    "
                                         : "READY       ";
  socket_send(self->socket, state, HEADER); /* a server that has left shows at the next read */
  return KR_OK;
}

static kr_status take_init(client *self) {
  int32_t header[2]; /* the bead, and the length of a text */
  if (!socket_receive(self->socket, header, sizeof header))
    return check_transfer(self, false);
  char *text =
      header[1] >= 0 && header[1] <= LONGEST_INIT ? calloc((size_t)header[1] + 1, 1) : nullptr;
  if (!text)
    return fail(self->call, KR_ERROR_INPUT,
                "the server's INIT claims %d bytes; is it an i-PI server?", header[1]);
  kr_status status = check_transfer(self, socket_receive(self->socket, text, (size_t)header[1]));
  const char *batch = strstr(text, "batch_size:");
  if (!status && batch && strtol(batch + strlen("batch_size:"), nullptr, 10) > 1)
    status = fail(self->call, KR_ERROR_INPUT, "the server sends batches; set its batch_size to 1");
  free(text);
  self->initialized = true;
  return status;
}

static kr_status evaluate(client *self) {
  double extrapolation;
  for (int i = 0; i < 3 * self->atoms; i++)
    self->positions[i] *= BOHR;
  self->energy =
      kr_potential_evaluate_in_cell(self->potential, self->positions, self->cell, self->work,
                                    self->forces, self->virial, nullptr, &extrapolation);
  if (extrapolation > self->limit || isinf(extrapolation)) {
    kr_status status =
        kr_potential_save_frame(self->call->context, self->potential, self->positions, self->cell,
                                extrapolation, self->frames);
    return status ? status
                  : fail(self->call, KR_ERROR_NUMERIC,
                         "step %lld has left the training data (extrapolation %.3g, past %g). The "
                         "frame is in %s: "
                         "label it and train again, or raise --max-extrapolation",
                         (long long)self->steps + 1, extrapolation, self->limit, self->frames);
  }
  for (int i = 0; i < 3 * self->atoms; i++)
    self->forces[i] *= BOHR;
  self->largest = fmax(self->largest, extrapolation);
  self->steps++;
  self->has_result = true;
  return KR_OK;
}

static kr_status take_positions(client *self) {
  double cell_and_inverse[18];
  int32_t atoms;
  if (!socket_receive(self->socket, cell_and_inverse, sizeof cell_and_inverse) ||
      !socket_receive(self->socket, &atoms, sizeof atoms))
    return check_transfer(self, false);
  for (int i = 0; i < 9; i++) /* its vectors come as columns */
    self->cell[i] = BOHR * cell_and_inverse[i % 3 * 3 + i / 3];
  if (atoms != self->atoms)
    return fail(self->call, KR_ERROR_INPUT,
                "the server sent %d atoms, and %s has %d; give the structure that it runs", atoms,
                self->call->operands[1], self->atoms);
  kr_status status = check_transfer(
      self, socket_receive(self->socket, self->positions, 3 * (size_t)atoms * sizeof(double)));
  return status ? status : evaluate(self);
}

static kr_status give_forces(client *self) {
  if (!self->has_result)
    return fail(self->call, KR_ERROR_INPUT, "the server asked for forces before it sent positions");
  self->has_result = false;
  int32_t no_extra_text = 0;
  return check_transfer(
      self, socket_send(self->socket, "FORCEREADY  ", HEADER) &&
                socket_send(self->socket, &self->energy, sizeof self->energy) &&
                socket_send(self->socket, &self->atoms, sizeof self->atoms) &&
                socket_send(self->socket, self->forces, 3 * (size_t)self->atoms * sizeof(double)) &&
                socket_send(self->socket, self->virial, sizeof self->virial) &&
                socket_send(self->socket, &no_extra_text, sizeof no_extra_text));
}

/* Until EXIT, or until the server closes between messages, as ASE does. */
static kr_status converse(client *self) {
  char header[HEADER + 1] = "";
  kr_status status = KR_OK;
  while (!status && socket_receive(self->socket, header, HEADER) &&
         strcmp(header, "EXIT        ") != 0)
    if (strcmp(header, "STATUS      ") == 0)
      status = answer_status(self);
    else if (strcmp(header, "INIT        ") == 0)
      status = take_init(self);
    else if (strcmp(header, "POSDATA     ") == 0)
      status = take_positions(self);
    else if (strcmp(header, "GETFORCE    ") == 0)
      status = give_forces(self);
    else
      status = fail(self->call, KR_ERROR_INPUT,
                    "the server sent a message that is not of the i-PI protocol");
  return status;
}

static kr_status read_settings(client *self) {
  invocation *call = self->call;
  const char *limit = own_option(call, "max-extrapolation"), *port = own_option(call, "port");
  char *end = "";
  self->frames = own_option(call, "frames") ? own_option(call, "frames") : "extrapolated.xyz";
  self->limit = limit ? strtod(limit, &end) : 1;
  if (!(self->limit > 0) || *end)
    return fail(call, KR_ERROR_ARGUMENT,
                "--max-extrapolation takes a number above zero, or inf; not '%s'", limit);
  if (!port == !own_option(call, "unix") || (!port && own_option(call, "host")))
    return fail(call, KR_ERROR_ARGUMENT,
                "give either --unix NAME, or --port N and perhaps --host NAME");
  long number = port ? strtol(port, &end, 10) : 1;
  if (number < 1 || number > 65535 || *end)
    return fail(call, KR_ERROR_ARGUMENT, "--port takes a number from 1 to 65535, not '%s'", port);
  const char *extension = strrchr(self->frames, '.');
  if (!extension || (strcasecmp(extension, ".xyz") != 0 && strcasecmp(extension, ".extxyz") != 0))
    return fail(call, KR_ERROR_ARGUMENT,
                "--frames adds text to its file, so the name must end in .xyz or .extxyz");
  return kr_check_output(call->context, self->frames, call->operands, call->operand_count);
}

static kr_status load(client *self) {
  invocation *call = self->call;
  kr_model *model = nullptr;
  kr_data *structure = nullptr;
  call->options.limit = 1;
  kr_status status = kr_model_load(call->context, call->operands[0], &model);
  if (!status)
    status = kr_data_read(call->context, call->operands[1], &call->options, &structure);
  if (!status)
    status = kr_potential_create(call->context, model, structure, "hartree", &self->potential);
  kr_data_destroy(&structure);
  kr_model_destroy(&model);
  return status;
}

static kr_status serve(client *self) {
  invocation *call = self->call;
  const char *name = own_option(call, "unix"), *host = own_option(call, "host"),
             *port = own_option(call, "port"), *problem;
  char address[512];
  snprintf(address, sizeof address, "%s%s", name && !strchr(name, '/') ? "/tmp/ipi_" : "",
           name   ? name
           : host ? host
                  : "localhost");
  self->atoms = (int32_t)kr_potential_atom_count(self->potential);
  self->positions =
      calloc((size_t)(6L * self->atoms + kr_potential_work_size(self->potential)), sizeof(double));
  if (!self->positions)
    return fail(call, KR_ERROR_MEMORY, "out of memory");
  self->forces = self->positions + 3L * self->atoms;
  self->work = self->forces + 3L * self->atoms;
  self->socket = socket_connect(address, port, &problem);
  if (self->socket < 0)
    return fail(call, KR_ERROR_INPUT, "cannot connect to %s%s%s: %s; start the server first",
                address, port ? ":" : "", port ? port : "", problem);
  kr_status status = converse(self);
  close(self->socket);
  return status;
}

/* Under mpirun each rank is a client of its own, as for the beads of a ring polymer. */
static kr_status run(invocation *call) {
  client self = {.call = call};
  kr_status status = read_settings(&self);
  if (!status)
    status = load(&self);
  if (!status) {
    kr_context *alone;
    call->speaks = true;
    if (kr_context_create(&alone)) {
      status = fail(call, KR_ERROR_MEMORY, "out of memory");
    } else {
      kr_context_destroy(&call->context);
      call->context = alone;
      status = serve(&self);
    }
  }
  json_object_update_new(call->results, json_pack("{sI sf}", "steps", (json_int_t)self.steps,
                                                  "largest_extrapolation", self.largest));
  free(self.positions);
  kr_potential_destroy(&self.potential);
  return status;
}

const command serve_command = {
    .name = "serve",
    .usage = "MODEL.h5 STRUCTURE --unix NAME | --port N",
    .summary = "Give energies, forces and virials to i-PI, or to another server of its protocol.",
    .fewest_operands = 2,
    .most_operands = 2,
    .topics = "serving",
    .run = run,
    .shows = "steps largest_extrapolation",
};
