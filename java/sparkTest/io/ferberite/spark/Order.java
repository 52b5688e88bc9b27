package io.ferberite.spark;

import java.io.Serializable;
import java.util.Comparator;

/** A comparator that a lambda can be, and that Spark can send to a task. */
interface Order extends Comparator<Object>, Serializable {}
