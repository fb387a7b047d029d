package javax.annotation;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/** Stands in for the annotation of JSR 305. */
@Retention(RetentionPolicy.RUNTIME)
public @interface Nonnull {}
