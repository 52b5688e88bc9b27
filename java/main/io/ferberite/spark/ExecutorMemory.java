package io.ferberite.spark;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The cap on an executor's native memory, and each task's equal share of it.
 *
 * <p>Spark cannot enforce this itself: unless off-heap memory is enabled, it believes that our
 * pages are in the heap. Nobody waits here. A consumer that is refused spills.
 */
final class ExecutorMemory {
  private final long capBytes;
  private final int taskSlots;
  private final Map<Long, List<NativeConsumer>> consumersByTask = new HashMap<>();
  private final Map<NativeConsumer, Long> heldBytes = new HashMap<>();
  private long totalBytes;

  ExecutorMemory(long capBytes, int taskSlots) {
    this.capBytes = capBytes;
    this.taskSlots = taskSlots;
  }

  synchronized long taskShareBytes() {
    return capBytes / Math.max(taskSlots, consumersByTask.size());
  }

  /** Adds a consumer with the little that it cannot work without, which is never refused. */
  synchronized void register(NativeConsumer consumer, long floorBytes) {
    consumersByTask.computeIfAbsent(consumer.taskId(), id -> new ArrayList<>()).add(consumer);
    add(consumer, floorBytes);
  }

  synchronized void unregister(NativeConsumer consumer) {
    add(consumer, -held(consumer));
    heldBytes.remove(consumer);
    consumersByTask.computeIfPresent(
        consumer.taskId(),
        (id, consumers) -> consumers.remove(consumer) && consumers.isEmpty() ? null : consumers);
  }

  /** Takes as much as possible up to {@code wantedBytes}, or nothing if that is under the need. */
  synchronized long take(NativeConsumer consumer, long neededBytes, long wantedBytes) {
    long free = Math.min(capBytes - totalBytes, taskShareBytes() - heldByTask(consumer));
    boolean closed = !heldBytes.containsKey(consumer);
    return closed || free < neededBytes ? 0 : add(consumer, Math.min(free, wantedBytes));
  }

  synchronized void giveBack(NativeConsumer consumer, long bytes) {
    if (heldBytes.containsKey(consumer)) {
      add(consumer, -bytes);
    }
  }

  /** The largest other consumer of the task, if this one has been left with too little. */
  synchronized @Nullable NativeConsumer hoarderBeside(NativeConsumer consumer) {
    if (consumer.nativeBytes() >= taskShareBytes() / 4) {
      return null;
    }
    return consumersByTask.getOrDefault(consumer.taskId(), Collections.emptyList()).stream()
        .filter(other -> other.nativeBytes() > consumer.nativeBytes())
        .max(Comparator.comparingLong(NativeConsumer::nativeBytes))
        .orElse(null);
  }

  /** Whether more tasks have started since the consumer's task took what it holds. */
  synchronized boolean isOverShare(NativeConsumer consumer) {
    return consumer.nativeBytes() > 0 && heldByTask(consumer) > taskShareBytes();
  }

  private long heldByTask(NativeConsumer consumer) {
    List<NativeConsumer> consumers = consumersByTask.get(consumer.taskId());
    return consumers == null ? 0 : consumers.stream().mapToLong(this::held).sum();
  }

  private long held(NativeConsumer consumer) {
    return heldBytes.getOrDefault(consumer, 0L);
  }

  private long add(NativeConsumer consumer, long bytes) {
    heldBytes.merge(consumer, bytes, Long::sum);
    totalBytes += bytes;
    return bytes;
  }
}
