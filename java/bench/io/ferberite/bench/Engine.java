package io.ferberite.bench;

/** What runs a job's shuffle. */
enum Engine {
  STOCK,
  /** Stock MapReduce, set to keep all of a reduce task's input in its heap. */
  TUNED,
  FERBERITE,
  /** DataFusion Comet, which replaces the scan and the operators as well as the shuffle. */
  COMET,
  /** Consumes the map output and moves nothing. Job time less this is the shuffle's cost. */
  FLOOR
}
