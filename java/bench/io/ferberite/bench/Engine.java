package io.ferberite.bench;

/** What runs a job's shuffle. */
enum Engine {
  STOCK,
  FERBERITE,
  /** Consumes the map output and moves nothing. Job time less this is the shuffle's cost. */
  FLOOR
}
