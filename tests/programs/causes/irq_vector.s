; out_of_bounds_write on c64: clearing a table through a pointer also clears the handler's vector.
pointer = $fb

.proc main
        sei
        lda #<irq
        sta $0314
        lda #>irq
        sta $0315
        cli
wait:   lda frames
        cmp #30
        bne wait
        lda #<table
        sta pointer
        lda #>table
        sta pointer+1
        jsr clear
idle:   jmp idle
.endproc

.proc clear
        ldy #17 ; FIX: s/17/15/
        lda #$c0
next:   sta (pointer),y ; GUILTY
        dey
        bpl next
        rts
.endproc

.proc irq
        inc frames
        lda frames
        and #$3f
        bne done
        jmp (effect)
done:   jmp $ea31
.endproc

        .data
frames: .byte 0
table:  .res 16
effect: .word $ea31
