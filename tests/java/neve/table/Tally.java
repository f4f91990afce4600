package neve.table;

import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;

/** Counts what really happened, so that a run cannot pass by doing nothing. */
public final class Tally {
    private final Map<String, Integer> counts = new ConcurrentSkipListMap<>();

    public void add(String event) {
        counts.merge(event, 1, Integer::sum);
    }

    public void addIf(boolean happened, String event) {
        if (happened)
            add(event);
    }

    public int of(String event) {
        return counts.getOrDefault(event, 0);
    }

    public void print() {
        counts.forEach((event, count) -> System.out.printf("%8d  %s%n", count, event));
    }
}
