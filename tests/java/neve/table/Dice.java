package neve.table;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.SplittableRandom;

/** The one source of chance in a history. */
public final class Dice {
    private final SplittableRandom random;

    public Dice(long seed) {
        random = new SplittableRandom(seed);
    }

    public int below(int limit) {
        return random.nextInt(limit);
    }

    public int between(int least, int most) {
        return random.nextInt(least, most + 1);
    }

    public boolean percent(int chance) {
        return below(100) < chance;
    }

    public <T> T among(List<T> choices) {
        return choices.get(below(choices.size()));
    }

    public String word(String... choices) {
        return choices[below(choices.length)];
    }

    /** Up to `count` of the choices, each at most once. */
    public <T> List<T> some(int count, Collection<T> choices) {
        List<T> left = new ArrayList<>(choices);
        List<T> taken = new ArrayList<>();
        while (taken.size() < count && !left.isEmpty())
            taken.add(left.remove(below(left.size())));
        return taken;
    }
}
