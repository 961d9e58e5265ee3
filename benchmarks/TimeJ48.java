import java.io.FileReader;
import weka.classifiers.trees.J48;
import weka.core.Instances;

/** Prints the least time, in seconds, that a warmed-up J48 takes on each ARFF file. */
public class TimeJ48 {
    public static void main(String[] paths) throws Exception {
        for (int pass = 0; pass < 2; pass++) {
            for (String path : paths) {
                Instances data = new Instances(new FileReader(path));
                data.setClassIndex(data.numAttributes() - 1);
                double least = Double.MAX_VALUE, spent = 0;
                for (int run = 0; run < 30 && spent < 1; run++) {
                    long started = System.nanoTime();
                    new J48().buildClassifier(data);
                    double seconds = (System.nanoTime() - started) / 1e9;
                    least = Math.min(least, seconds);
                    spent += seconds;
                }
                if (pass == 1) {
                    System.out.println(least);
                }
            }
        }
    }
}
