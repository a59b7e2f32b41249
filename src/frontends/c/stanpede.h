/* stanpede's C library. docs/c-library.md has an example, and says where the library is.
 *
 * Errors. A function that can fail gives a stanpede_status, and stanpede_message() then says what went wrong.
 * None ends the process, or throws.
 *
 * Threads. Any number of threads may use one program, model or set of values at once. A run is filled by one
 * thread; meanwhile others may only ask for its progress. A thread, or a coroutine, needs no more than
 * 64 kB of stack, since work that needs more moves to a stack of the library's.
 *
 * Memory. What a function makes is freed by its type's _free function, in any order, and those accept NULL.
 * The library keeps no pointer that it is given. Text that it gives through a `const char**` belongs to the
 * calling thread, and lasts until that thread next asks for such text.
 *
 * Lists of pointers end with NULL, and may themselves be NULL. Arrays are row-major: the last index runs
 * fastest. Later versions only add to this header.
 */
#ifndef STANPEDE_H
#define STANPEDE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define STANPEDE_API __attribute__((visibility("default")))

/* ---- Errors and interruption ---- */

typedef enum stanpede_status {
  STANPEDE_OK = 0,
  STANPEDE_INPUT_ERROR = 1, /* a fault in the program, the data or a file, or a `reject` */
  STANPEDE_USAGE_ERROR = 2, /* a wrong argument */
  STANPEDE_DEVICE_ERROR = 3,
  STANPEDE_OUT_OF_MEMORY = 4,
  STANPEDE_INTERRUPTED = 5, /* by the watcher. The message is empty, or says what was still running */
  STANPEDE_INTERNAL_ERROR = 6
} stanpede_status;

/* Of the calling thread's last failure. */
STANPEDE_API const char* stanpede_message(void);

/* Gives 0 to go on, or 1 to stop. A fit ends in good order at the first 1, and at once at a second. */
typedef int (*stanpede_watcher)(void* context);

/* Sets the calling thread's watcher, or with NULL removes it. While that thread compiles, fits or summarises,
 * the watcher is called on it ten times a second. It may show progress and printed text, and must return.
 *
 * Densities, transforms and a program's functions may be over in nanoseconds. They call the watcher only on
 * the main thread, when a SIGINT, SIGTERM or SIGALRM that has a handler has arrived; if it says to go on,
 * they start again. Listening for those costs each such call a few microseconds. Without a watcher the
 * library leaves signals alone. */
STANPEDE_API void stanpede_watch(stanpede_watcher watcher, void* context);

/* ---- The library ---- */

STANPEDE_API const char* stanpede_version(void);
STANPEDE_API int stanpede_available_cores(void);
STANPEDE_API stanpede_status stanpede_fresh_seed(uint32_t* seed);

/* Settings are given as a list of words such as "sample.draws=500". A flag is "true" or "false". This gives a
 * JSON object with a member for each name: {"kind": "count", "real", "flag" or "choice", "default", and
 * "least", "most", "excludes_least" and "excludes_most", or "choices"}. Three more take any text: "device",
 * "output", and "keep", which has the names of variables with commas between them. */
STANPEDE_API stanpede_status stanpede_settings(const char** json);

/* Runs the `stanpede` command, and gives its exit status. Unlike the rest, this takes over the process: its
 * signals and its standard streams. `script`, if not NULL, is the file that starts the command. */
STANPEDE_API int stanpede_main(int count, const char* const* words, const char* script);

/* ---- Values: data, or initial values ---- */

/* A scalar has rank 0. Integers are given as the doubles that equal them. A complex value has a last dim of 2
 * more. A tuple is an array for each member, in which the dims of any arrays around the tuple come first. */
typedef struct stanpede_array {
  int rank;
  const int* dims;
  const double* values;
} stanpede_array;

typedef struct stanpede_entry {
  const char* name; /* "x", or "x.2.1" for a tuple's member */
  stanpede_array array;
  /* NULL, or why this is no array of numbers, to follow "it ". That is an error only if the program reads it.
   */
  const char* fault;
} stanpede_entry;

typedef struct stanpede_values stanpede_values;

/* `name`, such as "data", stands for a file's name in messages. */
STANPEDE_API stanpede_status stanpede_values_new(const char* name, const stanpede_entry* entries,
                                                 size_t count, stanpede_values** values);
/* From a data file, or from its text: JSON, CSV or R's dump format. */
STANPEDE_API stanpede_status stanpede_values_read(const char* path, stanpede_values** values);
STANPEDE_API stanpede_status stanpede_values_parse(const char* name, const char* text,
                                                   stanpede_values** values);
/* From a list of others. A variable that two of them have with other values is an error if it is read. */
STANPEDE_API stanpede_status stanpede_values_merge(const stanpede_values* const* parts,
                                                   stanpede_values** values);
/* Their names, with commas between them, and the array of one, which lasts as long as the values. */
STANPEDE_API stanpede_status stanpede_values_names(const stanpede_values* values, const char** names);
STANPEDE_API stanpede_status stanpede_values_get(const stanpede_values* values, const char* name,
                                                 stanpede_array* array);
STANPEDE_API void stanpede_values_free(stanpede_values* values);

/* ---- Programs, and their functions ---- */

typedef struct stanpede_program stanpede_program;

/* Parses and type-checks `code`, or if that is NULL the file at `path`. #include looks beside `path`, and
 * then in the list of `folders`. If `path` ends in .stanfunctions, the text is the inside of a functions
 * block. */
STANPEDE_API stanpede_status stanpede_program_new(const char* path, const char* code,
                                                  const char* const* folders, stanpede_program** program);
STANPEDE_API void stanpede_program_free(stanpede_program* program);

/* The program with all that it includes, as one text that may be stored, and the way back. */
STANPEDE_API stanpede_status stanpede_program_pack(const stanpede_program* program, const char** packed);
STANPEDE_API stanpede_status stanpede_program_unpack(const char* packed, stanpede_program** program);

/* A JSON object:
 *   "functions": [{"name", "arguments": [TYPE...], "result": TYPE or null}...], with each overload
 *   "undefined": the names of the functions that are declared and have no body
 *   "variables": [TYPE...] of all blocks but the model's, each also with "block", such as "transformed data"
 *   "observed": the names of the data that are the outcome of a `~` or of a density
 *   "random_transformed_data": whether a model depends on its seed
 * A TYPE is {"name", "type": "array[] vector", "element": "int", "real", "complex" or "tuple", "rank": 2,
 * "members": [TYPE...]}. */
STANPEDE_API stanpede_status stanpede_program_describe(const stanpede_program* program, const char** json);

/* What a model of this program takes of `data`: the declared variables, with the sizes that they imply. */
STANPEDE_API stanpede_status stanpede_values_declared(const stanpede_values* data,
                                                      const stanpede_program* program,
                                                      stanpede_values** values);

/* Takes what the program and its models have printed since the last call, with our own notes, such as that on
 * older syntax. It never fails, and its text lasts until the thread calls it again. Past 64 MB, text that has
 * not been taken is dropped. */
STANPEDE_API const char* stanpede_printed(stanpede_program* program);

/* Names a stream of random numbers. A function that draws from it adds to `position`. */
typedef struct stanpede_random {
  uint64_t seed;
  uint64_t position;
} stanpede_random;

/* Calls the function at that place, from 0, in the description's list. It needs no data. It is compiled on
 * first use, for arguments of any size. `arguments` and `results` have an array for each value, or for each
 * member of a tuple. The results last until the thread's next call. Only an _rng function needs `random`. */
STANPEDE_API stanpede_status stanpede_call(stanpede_program* program, size_t function,
                                           const stanpede_array* arguments, size_t count,
                                           stanpede_random* random, const stanpede_array** results,
                                           size_t* result_count);

/* ---- Models: a program with its data ---- */

typedef struct stanpede_model stanpede_model;

/* Reads `data`, which may be NULL, and runs the transformed data block. The rest is compiled on first use.
 * The settings are "device" (auto), "threads" (all cores), "seed" (0) for the transformed data, and "chains"
 * for the choice of device. An integer that `data` lacks is taken from the variables whose size it is.
 *
 * A forked child may go on using a model, unless it is on a GPU or was at work during the fork. */
STANPEDE_API stanpede_status stanpede_model_new(stanpede_program* program, const stanpede_values* data,
                                                const char* const* settings, stanpede_model** model);
STANPEDE_API void stanpede_model_free(stanpede_model* model);

/* The length of an unconstrained point. */
STANPEDE_API int stanpede_model_dimension(const stanpede_model* model);
/* Such as "cuda:0". It is "cpu" until the first density is compiled, and lasts as long as the model. */
STANPEDE_API const char* stanpede_model_device(const stanpede_model* model);

/* A JSON object whose "variables" are those with columns, in order: [{"name", "block", "element", "dims",
 * "columns": how many, "members": [...]}...]. In the columns, as in Stan's CSV, the FIRST index runs fastest,
 * and the parts of one element (a complex number's two, a tuple's members) stand together. */
STANPEDE_API stanpede_status stanpede_model_describe(const stanpede_model* model, const char** json);

/* `blocks` is a sum of these. */
enum { STANPEDE_PARAMETERS = 1, STANPEDE_TRANSFORMED_PARAMETERS = 2, STANPEDE_GENERATED_QUANTITIES = 4 };

STANPEDE_API int stanpede_model_column_count(const stanpede_model* model, int blocks);
/* Names such as "a.1.2", with commas between them: of those blocks' columns, and of a point's coordinates. */
STANPEDE_API stanpede_status stanpede_model_columns(const stanpede_model* model, int blocks,
                                                    const char** names);
STANPEDE_API stanpede_status stanpede_model_coordinates(stanpede_model* model, const char** names);

/* What `stanpede explain` prints. */
STANPEDE_API stanpede_status stanpede_model_explain(stanpede_model* model, int measure, const char** text);

/* ---- Densities ---- */

/* `form` is a sum of these. The sampler takes both. */
enum { STANPEDE_JACOBIAN = 1, STANPEDE_DROP_CONSTANTS = 2 };

/* At each of `count` unconstrained points, which a GPU takes in one batch. `gradients` may be NULL. A point
 * that the program rejects is no error: its log density is minus infinity. Where the log density is not
 * finite, the gradient is NaN. */
STANPEDE_API stanpede_status stanpede_log_density(stanpede_model* model, int form, size_t count,
                                                  const double* points, double* log_densities,
                                                  double* gradients);

/* Fails, with the Stan line and its message, if the program rejects the point. */
STANPEDE_API stanpede_status stanpede_check_point(stanpede_model* model, int form, const double* point);

/* Exact second derivatives, which are NaN at a rejected point. With NULL for `hessians`, the first only
 * checks that so many matrices would fit in memory. */
STANPEDE_API stanpede_status stanpede_hessians(stanpede_model* model, int form, size_t count,
                                               const double* points, double* hessians);
STANPEDE_API stanpede_status stanpede_hessian_products(stanpede_model* model, int form, size_t count,
                                                       const double* points, const double* directions,
                                                       double* products);

/* ---- Transforms ---- */

/* Fills a row of those blocks' columns for each point. A rejection is an error. Only generated quantities
 * need `random`. */
STANPEDE_API stanpede_status stanpede_constrain(stanpede_model* model, int blocks, size_t count,
                                                const double* points, stanpede_random* random, double* rows);

/* The way back: from rows of the parameters' columns, or from a value for each parameter. */
STANPEDE_API stanpede_status stanpede_unconstrain(stanpede_model* model, size_t count, const double* rows,
                                                  double* points);
STANPEDE_API stanpede_status stanpede_unconstrain_values(stanpede_model* model, const stanpede_values* values,
                                                         double* point);

/* Finds a point with a finite log density. Parameters that `values` lacks, or all if it is NULL, are uniform
 * within `radius` of 0. */
STANPEDE_API stanpede_status stanpede_initial_point(stanpede_model* model, int form,
                                                    const stanpede_values* values, double radius, int tries,
                                                    stanpede_random* random, double* point);

/* ---- Runs of the algorithms ---- */

typedef struct stanpede_run stanpede_run;

STANPEDE_API stanpede_status stanpede_run_new(stanpede_run** run);
STANPEDE_API void stanpede_run_free(stanpede_run* run);

/* Fills a new run. `algorithm` is "sample", "optimize", "laplace", "pathfinder", "variational", "generate" or
 * "diagnose". It takes the settings that begin with its name, and "seed" (0), "id", "init" and "keep".
 * Sampling also takes "chains", and those that search for a mode take the optimizer's tolerances. With
 * "sample.keep_states", the columns point__.K, momentum__.K and gradient__.K follow the model's.
 *
 * `starts` lists initial values: none, one set for all chains, or one for each. `earlier`, which may be NULL,
 * has draws to start from instead, and is what "generate" runs at. After STANPEDE_INTERRUPTED, or a failure,
 * the run has the rows so far.
 *
 * With "output", which names a folder, "sample" writes what the command does, with checkpoints, and then
 * reads the draws into the run. It then takes only the command's settings, with "resume", "overwrite" and
 * "format". A resumed run recalls the settings and starts that are left out. */
STANPEDE_API stanpede_status stanpede_fit(stanpede_run* run, stanpede_model* model, const char* algorithm,
                                          const char* const* settings, const stanpede_values* const* starts,
                                          const stanpede_run* earlier);

/* What the checkpoint in a folder recalls, for the making of a model that goes on with it. It is a JSON
 * object of texts under the names of the command's options, such as "seed" and "device", with lists for
 * "data" and "include-path". Without a checkpoint it is empty. */
STANPEDE_API stanpede_status stanpede_recall(const char* folder, const char** json);

typedef struct stanpede_progress {
  int64_t steps;
  int64_t total_steps; /* 0 where that is not known */
  int in_warmup;
} stanpede_progress;

STANPEDE_API stanpede_progress stanpede_run_progress(const stanpede_run* run);

typedef struct stanpede_warning {
  int trust; /* the most that the fit deserves: 0 for sound, 1 for rough, 2 for unsound */
  const char* finding;
  const char* meaning; /* this and the next may be empty */
  const char* advice;
} stanpede_warning;

typedef struct stanpede_chain {
  int warmup_rows; /* those that it reached */
  int draws;
  double warmup_seconds;
  double sampling_seconds;
  double step_size; /* 0 if nothing was adapted */
  const double* inverse_metric;
  size_t inverse_metric_size; /* the dimension for a diagonal, or its square */
  /* Of all its transitions after warm-up, if it was thinned. Else 0. */
  int64_t transitions;
  int64_t divergences;
  int64_t at_max_depth;
  double energy_fraction;
} stanpede_chain;

/* The columns begin with the algorithm's own, as in CmdStan's files. "diagnose" has a row for each
 * coordinate, with the columns value, gradient and finite_difference. */
typedef struct stanpede_table {
  size_t column_count;
  size_t own_columns;
  const char* const* columns;
  int chain_count;
  /* In each chain, the rows that are not draws come first: saved warm-up or iterations, or ADVI's mean. */
  int warmup_rows;
  int draws;
  /* chain_count x (warmup_rows + draws) x column_count. Rows that a chain did not reach hold anything. */
  const double* values;
  const stanpede_chain* chains;
  int start_groups; /* if not 0, chains this far apart share their start */
  int max_depth;
  int converged;        /* whether an optimizer met one of its tolerances */
  const char* comments; /* the settings, as the head of a Stan CSV file has them */
  size_t warning_count; /* of those that the rows do not show; the summary has the others */
  const stanpede_warning* warnings;
  const char* notes; /* the program's text and the run's times, in a form that may be stored */
} stanpede_table;

/* NULL if the run ended before it had a table. It lasts as long as the run. */
STANPEDE_API const stanpede_table* stanpede_run_table(const stanpede_run* run);

/* Fills a new run with a copy of a table that was stored, or made elsewhere. Its `chains` may be NULL if all
 * are whole, and so may its `comments` and `notes`. */
STANPEDE_API stanpede_status stanpede_run_restore(stanpede_run* run, const stanpede_table* table);

/* Fills a new run from a list of paths: a fit's folder, or a file for each chain, which may be CmdStan's.
 * Chains without a draw are left out, and the others are cut to the shortest. */
STANPEDE_API stanpede_status stanpede_run_load(stanpede_run* run, const char* const* paths);
/* Writes the command's folder, without a checkpoint. The settings are "overwrite" and "format". */
STANPEDE_API stanpede_status stanpede_run_save(const stanpede_run* run, const char* folder,
                                               const char* const* settings);

/* A JSON object: the "method" under CmdStan's name, the "device", the draws' "precision", the "seed" and the
 * transformed data's "data_seed", which are null unless stanpede made the draws, and the names of the
 * variables that are known to be "integers". */
STANPEDE_API stanpede_status stanpede_run_describe(const stanpede_run* run, const char** json);

/* A JSON object: "columns", "figures" with a list for each (mean, mcse, sd, 5%, 50%, 95%, ess_bulk, ess_tail,
 * R-hat), whether that R-hat is "nested", and the texts of the "warnings". A figure that is not finite is the
 * string "NaN", "Inf" or "-Inf". */
STANPEDE_API stanpede_status stanpede_run_summarize(const stanpede_run* run, const char** json);

/* Writes the HTML report, which shows the program's text and the two times: the run's own, if `code` is NULL.
 * It replaces only a report. */
STANPEDE_API stanpede_status stanpede_run_report(const stanpede_run* run, const char* path, const char* code,
                                                 double load_seconds, double run_seconds);

#ifdef __cplusplus
}
#endif

#endif
