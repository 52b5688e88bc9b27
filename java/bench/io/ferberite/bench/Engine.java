package io.ferberite.bench;

/** What runs a job's shuffle. */
enum Engine {
  STOCK,
  /** Stock's reduce side, set to keep all its input in the heap. Only that side is compared. */
  TUNED,
  FERBERITE,
  /** Ferberite with as much memory as stock's reducers have. */
  ROOMY,
  /** DataFusion Comet, which replaces the scan and the operators as well as the shuffle. */
  COMET,
  /** Consumes the map output and moves nothing. Job time less this is the shuffle's cost. */
  FLOOR
}
