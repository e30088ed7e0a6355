// Package grant says what may be done, and why.
//
// A [Spec] is a grant as written. [Frame.Freeze] turns its places into real
// paths, once, which gives a [Layer]. Layers pile up in a [Stack], where the
// least verdict wins, so a new layer can only narrow. [Stack.Decide] is the one
// decision function: the in-process guard and the proxy call it for each effect,
// and [Stack.Regions] tabulates it for the kernel.
//
// Only freezing, and a layer of [Rules], look at the file system.
package grant
